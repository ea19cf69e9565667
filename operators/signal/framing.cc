#include "operators/signal/framing.h"

namespace scull {
namespace {

// Returns the sizes beside those of the `time_axes`.
Shape CheckAndSplit(const Shape& x, int time_axes, int64_t hop, int64_t axis) {
  SCULL_CHECK(x.rank() >= time_axes, "X must have rank {} or more, but has shape {}", time_axes, x);
  SCULL_CHECK(hop > 0 && hop <= INT32_MAX, "hop_length must be positive and fit int32, but is {}", hop);
  SCULL_CHECK(axis == 0 || axis == -1, "axis must be 0 or -1, but is {}", axis);
  return axis == 0 ? x.Slice(time_axes, x.rank()) : x.Slice(0, x.rank() - time_axes);
}

}  // namespace

Framing FrameSignal(const Shape& signal, int64_t length, int64_t hop, int64_t axis) {
  const Shape others = CheckAndSplit(signal, 1, hop, axis);
  const int64_t samples = signal[signal.ResolveAxis(axis)];
  const bool is_known = samples != kUnknownSize;
  SCULL_CHECK(length > 0, "a frame must have a positive length, but has {}", length);
  SCULL_CHECK(!is_known || length <= samples, "a frame of {} samples is longer than the signal, which has {}",
              length, samples);
  return {axis == 0, hop, length, is_known ? 1 + (samples - length) / hop : kUnknownSize, samples, others};
}

Framing OverlapFrames(const Shape& frames, int64_t hop, int64_t axis) {
  const Shape others = CheckAndSplit(frames, 2, hop, axis);
  const int64_t count = frames[frames.ResolveAxis(axis)];
  const int64_t length = frames[axis == 0 ? 1 : frames.rank() - 2];
  SCULL_CHECK(count != 0 && length != 0, "X has shape {}, so there are no samples to add up", frames);
  int64_t samples = kUnknownSize;
  if (count != kUnknownSize && length != kUnknownSize) {
    SCULL_CHECK(count - 1 <= (INT64_MAX - length) / hop, "the length of the signal overflows");
    samples = (count - 1) * hop + length;
  }
  return {axis == 0, hop, length, count, samples, others};
}

}  // namespace scull
