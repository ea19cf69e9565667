#include "kernels/cuda/fold.h"
#include "kernels/cuda/lane_index.h"
#include "kernels/cuda/launch.h"

namespace scull::cuda {
namespace {

// A thread takes a stretch of a lane. The sums of the stretches in front of it are the same job, but shorter.
template <typename T>
void Accumulate(Stream& stream, const T* x, const AxisSplit split, bool is_reversed, bool is_exclusive,
                T* out) {
  constexpr int64_t kStretch = 64;
  const AxisSplit shorter{split.outer, DivideRoundingUp(split.length, kStretch), split.inner};
  const LaneIndex lanes(split);
  const LaneIndex stretches(shorter);
  const auto element = [=] __device__(int64_t stretch, int64_t step) {
    const int64_t position = stretches.PositionOf(stretch) * kStretch + step;
    return position >= split.length
               ? -1
               : lanes.Start(stretches.LaneOf(stretch)) +
                     (is_reversed ? split.length - 1 - position : position) * split.inner;
  };
  T* earlier = nullptr;
  if (shorter.length > 1) {
    T* sums = stream.Scratch<T>(2 * shorter.size());
    ForEach(stream, shorter.size(), [=] __device__(int64_t i) {
      sums[i] = Fold<Sum<T>>(0, kStretch, 1,
                             [&](int64_t step) { return element(i, step) < 0 ? T{0} : x[element(i, step)]; });
    });
    earlier = sums + shorter.size();
    Accumulate(stream, sums, shorter, /*is_reversed=*/false, /*is_exclusive=*/true, earlier);
  }
  ForEach(stream, shorter.size(), [=] __device__(int64_t i) {
    T sum = earlier == nullptr ? 0 : earlier[i];
    for (int64_t step = 0; step < kStretch && element(i, step) >= 0; ++step) {
      const int64_t at = element(i, step);
      const T next = WrappingAdd(sum, x[at]);
      out[at] = is_exclusive ? sum : next;
      sum = next;
    }
  });
}

// The gradient of a sum is the same sum in the other direction.
template <bool kIsGradient>
struct Cumsum {
  template <typename T>
  static void Run(KernelContext& ctx) {
    const Tensor& from = ctx.Input(kIsGradient ? Name("Out@GRAD") : Name("X"));
    Accumulate(StreamOf(ctx), Elements<T>(from),
               ctx.Bool("flatten") ? AxisSplit{1, from.size(), 1} : SplitAt(from.shape(), ctx.Int("axis")),
               ctx.Bool("reverse") != kIsGradient, ctx.Bool("exclusive"),
               Out<T>(ctx, kIsGradient ? Name("X@GRAD") : Name("Out")));
  }
};

SCULL_REGISTER_TYPED_KERNEL(cumsum, Device::kCuda, Cumsum<false>::Run, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(cumsum_grad, Device::kCuda, Cumsum<true>::Run, float, double);

}  // namespace
}  // namespace scull::cuda
