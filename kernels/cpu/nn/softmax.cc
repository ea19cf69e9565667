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

// Calls visit(begin, end, step) with each lane's elements.
template <typename Visitor>
void ForEachLane(const KernelContext& ctx, const Tensor& tensor, const Visitor& visit) {
  const AxisSplit split = SplitAt(tensor.shape(), ctx.Int("axis"));
  ctx.cpu().ParallelFor(split.lanes(), GrainForBytes(split.length * SizeOf(tensor.dtype())),
                        [&](const Part& part) {
                          for (int64_t lane = part.begin; lane < part.end; ++lane) {
                            const int64_t begin = split.LaneStart(lane);
                            visit(begin, begin + split.length * split.inner, split.inner);
                          }
                        });
}

template <typename T>
void SoftmaxGrad(KernelContext& ctx) {
  const T* out = ctx.Input("Out").data<T>();
  const T* out_grad = ctx.Input("Out@GRAD").data<T>();
  T* x_grad = ctx.Output("X@GRAD").data<T>();
  ForEachLane(ctx, ctx.Input("Out"), [&](int64_t begin, int64_t end, int64_t step) {
    double mean = 0;
    for (int64_t at = begin; at < end; at += step) mean += out[at] * out_grad[at];
    for (int64_t at = begin; at < end; at += step)
      x_grad[at] = out[at] * (out_grad[at] - static_cast<T>(mean));
  });
}

template <typename T>
void LogSoftmax(KernelContext& ctx) {
  const T* x = ctx.Input("X").data<T>();
  T* out = ctx.Output("Out").data<T>();
  ForEachLane(ctx, ctx.Input("X"), [&](int64_t begin, int64_t end, int64_t step) {
    T largest = x[begin];
    for (int64_t at = begin; at < end; at += step) largest = std::max(largest, x[at]);
    double sum = 0;
    for (int64_t at = begin; at < end; at += step) {
      out[at] = std::max<T>(x[at] - largest, -kSoftmaxRange);
      sum += std::exp(out[at]);
    }
    const auto log_sum = static_cast<T>(std::log(sum));
    for (int64_t at = begin; at < end; at += step) out[at] -= log_sum;
  });
}

SCULL_REGISTER_TYPED_KERNEL(softmax, Device::kCpu, ReferenceSoftmax, float, double);
SCULL_REGISTER_TYPED_KERNEL(softmax, Device::kCpu, Softmax, float, double).Priority(kTuned).MayOverwrite("X");
SCULL_REGISTER_TYPED_KERNEL(softmax_grad, Device::kCpu, SoftmaxGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(log_softmax, Device::kCpu, LogSoftmax, float, double);

}  // namespace
}  // namespace scull::cpu
