#include <cmath>

#include "kernels/cpu/softmax_lanes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void ReferenceSoftmax(KernelContext& ctx) {
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), ctx.Int("axis"));
  const int64_t end = split.length * split.inner;
  for (int64_t lane = 0; lane < split.lanes(); ++lane) {
    const T* x = ctx.Input("X").data<T>() + split.LaneStart(lane);
    T* out = ctx.Output("Out").data<T>() + split.LaneStart(lane);
    T largest = x[0];
    for (int64_t at = 0; at < end; at += split.inner) largest = std::max(largest, x[at]);
    double sum = 0;
    for (int64_t at = 0; at < end; at += split.inner) {
      out[at] = std::exp(std::max<T>(x[at] - largest, -kSoftmaxRange));
      sum += out[at];
    }
    for (int64_t at = 0; at < end; at += split.inner) out[at] /= static_cast<T>(sum);
  }
}

template <typename T>
void Softmax(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  SoftmaxLanes(ctx.cpu(), x.data<T>(), SplitAt(x.shape(), ctx.Int("axis")), ctx.Output("Out").data<T>());
}

template <typename T>
void SoftmaxGrad(KernelContext& ctx) {
  const T* out = ctx.Input("Out").data<T>();
  const T* out_grad = ctx.Input("Out@GRAD").data<T>();
  T* x_grad = ctx.Output("X@GRAD").data<T>();
  const AxisSplit split = SplitAt(ctx.Input("Out").shape(), ctx.Int("axis"));
  ctx.cpu().ParallelFor(split.lanes(), GrainForBytes(split.length * sizeof(T)), [&](const Part& part) {
    for (int64_t lane = part.begin; lane < part.end; ++lane) {
      const int64_t begin = split.LaneStart(lane);
      const int64_t end = begin + split.length * split.inner;
      double mean = 0;
      for (int64_t at = begin; at < end; at += split.inner) mean += out[at] * out_grad[at];
      for (int64_t at = begin; at < end; at += split.inner)
        x_grad[at] = out[at] * (out_grad[at] - static_cast<T>(mean));
    }
  });
}

SCULL_REGISTER_TYPED_KERNEL(softmax, Device::kCpu, ReferenceSoftmax, float, double);
SCULL_REGISTER_TYPED_KERNEL(softmax, Device::kCpu, Softmax, float, double).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(softmax_grad, Device::kCpu, SoftmaxGrad, float, double);

}  // namespace
}  // namespace scull::cpu
