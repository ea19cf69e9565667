#include "kernels/cuda/nn/softmax.h"

#include <cmath>

#include "kernels/softmax_range.h"

namespace scull::cuda {

template <typename T>
void SoftmaxLanes(Stream& stream, const T* x, const AxisSplit split, T* out) {
  T* largest = stream.Scratch<T>(split.lanes());
  T* sums = stream.Scratch<T>(split.lanes());
  const auto exponential = [=] __device__(int64_t i) {
    return out[i] = std::exp(std::max<T>(x[i] - largest[split.LaneOf(i)], -kSoftmaxRange));
  };
  Reduce<Max>(stream, split, Load<T>{x}, largest);
  Reduce<Sum>(stream, split, exponential, sums);
  ForEach(stream, split.size(), [=] __device__(int64_t i) { out[i] /= sums[split.LaneOf(i)]; });
}

template void SoftmaxLanes(Stream&, const float*, AxisSplit, float*);
template void SoftmaxLanes(Stream&, const double*, AxisSplit, double*);

namespace {

template <typename T>
void Softmax(KernelContext& ctx) {
  SoftmaxLanes(StreamOf(ctx), In<T>(ctx, "X"), SplitAt(ctx.Input("X").shape(), ctx.Int("axis")),
               Out<T>(ctx, "Out"));
}

template <typename T>
void SoftmaxGrad(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const AxisSplit split = SplitAt(ctx.Input("Out").shape(), ctx.Int("axis"));
  const T* out = In<T>(ctx, "Out");
  const T* out_grad = In<T>(ctx, "Out@GRAD");
  T* x_grad = Out<T>(ctx, "X@GRAD");
  T* means = stream.Scratch<T>(split.lanes());
  Reduce<Sum>(stream, split, [=] __device__(int64_t i) { return out[i] * out_grad[i]; }, means);
  ForEach(stream, split.size(),
          [=] __device__(int64_t i) { x_grad[i] = out[i] * (out_grad[i] - means[split.LaneOf(i)]); });
}

SCULL_REGISTER_TYPED_KERNEL(softmax, Device::kCuda, Softmax, float, double);
SCULL_REGISTER_TYPED_KERNEL(softmax_grad, Device::kCuda, SoftmaxGrad, float, double);

}  // namespace
}  // namespace scull::cuda
