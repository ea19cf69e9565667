#include "kernels/cuda/nn/softmax.h"

#include "kernels/lane_index.h"

namespace scull::cuda {

template <typename T>
void SoftmaxLanes(Stream& stream, const T* x, const AxisSplit split, T* out) {
  const LaneIndex lanes(split);
  ForEachTeam(stream, split.lanes(), ThreadsForLane(split), [=] __device__(const Team& team, int64_t lane) {
    SoftmaxOfLane(team, x + lanes.Start(lane), split, out + lanes.Start(lane));
  });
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
  const AxisSplit split = SplitAt(ctx.Input("Out").shape(), ctx.Int("axis"));
  const LaneIndex lanes(split);
  const T* out = In<T>(ctx, "Out");
  const T* out_grad = In<T>(ctx, "Out@GRAD");
  T* x_grad = Out<T>(ctx, "X@GRAD");
  const auto differentiate = [=] __device__(const Team& team, int64_t lane) {
    const auto at = [&, start = lanes.Start(lane)](int64_t i) { return start + i * split.inner; };
    const T mean = team.Reduce<Sum<T>>(split.length, [&](int64_t i) { return out[at(i)] * out_grad[at(i)]; });
    team.LoadAndStore(
        split.length, [&](int64_t i) { return out[at(i)] * (out_grad[at(i)] - mean); },
        [&](int64_t i, T grad) { x_grad[at(i)] = grad; });
  };
  ForEachTeam(StreamOf(ctx), split.lanes(), ThreadsForLane(split), differentiate);
}

template <typename T>
void LogSoftmax(KernelContext& ctx) {
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), ctx.Int("axis"));
  const LaneIndex lanes(split);
  const T* x = In<T>(ctx, "X");
  T* out = Out<T>(ctx, "Out");
  ForEachTeam(
      StreamOf(ctx), split.lanes(), ThreadsForLane(split), [=] __device__(const Team& team, int64_t lane) {
        const auto at = [&, start = lanes.Start(lane)](int64_t i) { return start + i * split.inner; };
        const T largest = team.Reduce<Max<T>>(split.length, [&](int64_t i) { return x[at(i)]; });
        const auto shifted = [&](int64_t i) { return std::max<T>(x[at(i)] - largest, -kSoftmaxRange); };
        const T log_sum =
            std::log(team.Reduce<Sum<T>>(split.length, [&](int64_t i) { return std::exp(shifted(i)); }));
        team.LoadAndStore(split.length, shifted, [&](int64_t i, T value) { out[at(i)] = value - log_sum; });
      });
}

SCULL_REGISTER_TYPED_KERNEL(log_softmax, Device::kCuda, LogSoftmax, float, double);
SCULL_REGISTER_TYPED_KERNEL(softmax, Device::kCuda, Softmax, float, double);
SCULL_REGISTER_TYPED_KERNEL(softmax_grad, Device::kCuda, SoftmaxGrad, float, double);

}  // namespace
}  // namespace scull::cuda
