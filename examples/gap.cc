// An operator in one file: global average pooling, from [N, C, H, W] to [N, C, 1, 1].
#include <scull/kernel.h>
#include <scull/op_schema.h>

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace {

void InferGap(scull::ShapeContext& ctx) {
  const scull::Tensor& x = ctx.Input("X");
  SCULL_CHECK(x.rank() == 4, "X must be [N, C, H, W], but has shape {}", x.shape());
  SCULL_CHECK(x.shape().Count(2, 4) != 0, "X has shape {}, so there is nothing to average", x.shape());
  ctx.SetOutput("Out", {x.dtype(), {x.shape()[0], x.shape()[1], 1, 1}, x.lod()});
}

SCULL_REGISTER_OP(gap)
    .Doc("The mean of each channel of an image.")
    .Input("X")
    .Output("Out")
    .IgnoredAttrs({"test_attr1", "test_attr2"})  // Paddle's sample model has these, to no effect.
    .InferShape(InferGap)
    .GradMaker(scull::MakeGradFromSchema);

template <typename T>
void Gap(scull::KernelContext& ctx) {
  const int64_t area = ctx.Input("X").shape().Count(2, 4);
  const T* x = ctx.Input("X").data<T>();
  T* out = ctx.Output("Out").data<T>();
  ctx.cpu().ParallelFor(ctx.Output("Out").size(), /*grain=*/1 + 50'000 / area, [&](const scull::Part& part) {
    for (int64_t plane = part.begin; plane < part.end; ++plane)
      out[plane] = std::reduce(x + plane * area, x + (plane + 1) * area) / static_cast<T>(area);
  });
}

SCULL_REGISTER_TYPED_KERNEL(gap, scull::Device::kCpu, Gap, float, double);

void InferGapGrad(scull::ShapeContext& ctx) {
  const scull::Tensor& x = ctx.Input("X");
  const scull::Shape& given = ctx.Input("Out@GRAD").shape();
  SCULL_CHECK(x.rank() == 4 && scull::Agree(given, {x.shape()[0], x.shape()[1], 1, 1}),
              "Out@GRAD has shape {}, which is not that of the means of {}", given, x.shape());
  ctx.SetOutput("X@GRAD", x.type());
}

SCULL_REGISTER_OP(gap_grad)
    .Doc("Spreads each channel's gradient evenly over its pixels.")
    .Input("X", scull::kNoNeedBuffer)
    .Input("Out@GRAD")
    .Output("X@GRAD")
    .InferShape(InferGapGrad)
    .GradMaker([](scull::GradContext& ctx) {
      ctx.Append("gap", {{"X", ctx.OutputGrad("X@GRAD")}}, {{"Out", ctx.InputGrad("Out@GRAD")}});
    });

template <typename T>
void GapGrad(scull::KernelContext& ctx) {
  const int64_t area = ctx.Input("X").shape().Count(2, 4);
  const scull::Tensor& out_grad = ctx.Input("Out@GRAD");
  T* x_grad = ctx.Output("X@GRAD").data<T>();
  for (int64_t plane = 0; plane < out_grad.size(); ++plane)
    std::fill_n(x_grad + plane * area, area, out_grad.data<T>()[plane] / static_cast<T>(area));
}

SCULL_REGISTER_TYPED_KERNEL(gap_grad, scull::Device::kCpu, GapGrad, float, double);

#ifdef __CUDACC__
template <typename T>
__global__ void AveragePlanes(const T* x, int64_t planes, int64_t area, T* out) {
  const int64_t plane = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (plane >= planes) return;
  T sum = 0;
  for (int64_t i = 0; i < area; ++i) sum += x[plane * area + i];
  out[plane] = sum / static_cast<T>(area);
}

template <typename T>
void GapOnGpu(scull::KernelContext& ctx) {
  const scull::Tensor& x = ctx.Input("X");
  scull::Tensor& out = ctx.Output("Out");
  AveragePlanes<<<(out.size() + 255) / 256, 256, 0, ctx.cuda().stream()>>>(
      x.data<T>(), out.size(), x.shape().Count(2, 4), out.data<T>());
  const cudaError_t status = cudaGetLastError();
  SCULL_CHECK(status == cudaSuccess, "CUDA: {}", cudaGetErrorString(status));
}

SCULL_REGISTER_TYPED_KERNEL(gap, scull::Device::kCuda, GapOnGpu, float, double);
#endif

}  // namespace
