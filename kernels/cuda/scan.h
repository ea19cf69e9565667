#pragma once

#include "kernels/cuda/launch.h"
#include "kernels/lane_index.h"
#include "kernels/scan_steps.h"

namespace scull::cuda {

// A thread takes a stretch of a lane. The sums of the stretches in front of it are the same job, but shorter.
template <typename Step, typename T>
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
  T nothing = Step::kOfNothing;
  T* earlier = nullptr;
  if (shorter.length > 1) {
    T* sums = stream.Scratch<T>(2 * shorter.size());
    ForEach(stream, shorter.size(), [=] __device__(int64_t i) {
      T sum = nothing;
      for (int64_t step = 0; step < kStretch && element(i, step) >= 0; ++step)
        sum = Step::Of(sum, x[element(i, step)]);
      sums[i] = sum;
    });
    earlier = sums + shorter.size();
    Accumulate<Step>(stream, sums, shorter, /*is_reversed=*/false, /*is_exclusive=*/true, earlier);
  }
  ForEach(stream, shorter.size(), [=] __device__(int64_t i) {
    T sum = earlier == nullptr ? nothing : earlier[i];
    for (int64_t step = 0; step < kStretch && element(i, step) >= 0; ++step) {
      const int64_t at = element(i, step);
      const T next = Step::Of(sum, x[at]);
      out[at] = is_exclusive ? sum : next;
      sum = next;
    }
  });
}

}  // namespace scull::cuda
