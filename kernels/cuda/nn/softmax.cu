#include "kernels/cuda/nn/softmax.h"

namespace scull::cuda {
namespace {

template <typename T>
void Softmax(KernelContext& ctx) {
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), ctx.Int("axis"));
  const SoftmaxLanes<T> lanes = MeasureLanes(StreamOf(ctx), In<T>(ctx, "X"), split);
  T* out = Out<T>(ctx, "Out");
  ForEach(StreamOf(ctx), split.size(), [=] __device__(int64_t i) { out[i] = lanes.Probability(i); });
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
