#pragma once

#include "scull/op_context.h"

namespace scull {

// How `count` windows of `length` samples, which start `hop` apart, cover a signal that is seen as
// [outer, samples, inner]. Before a run, any but the hop may be unknown.
struct Framing {
  // Frames are [count, length, inner] if time is the first axis, and else [outer, length, count].
  bool time_is_first;
  int64_t hop;
  int64_t length;
  int64_t count;
  int64_t samples;
  Shape others;  // The sizes of the signal's other axes.

  Shape signal() const { return Around({samples}); }
  Shape frames() const { return Around(time_is_first ? Shape{count, length} : Shape{length, count}); }
  Shape Around(Shape time) const { return time_is_first ? time.Append(others) : Shape(others).Append(time); }
};

// These throw Error if the arguments do not fit together. `axis` is 0 or -1.
Framing FrameSignal(const Shape& signal, int64_t length, int64_t hop, int64_t axis);
Framing OverlapFrames(const Shape& frames, int64_t hop, int64_t axis);

inline Framing ReadFrame(const OpContext& ctx) {
  return FrameSignal(ctx.Input("X").shape(), ctx.Int("frame_length"), ctx.Int("hop_length"), ctx.Int("axis"));
}

inline Framing ReadOverlapAdd(const OpContext& ctx) {
  return OverlapFrames(ctx.Input("X").shape(), ctx.Int("hop_length"), ctx.Int("axis"));
}

}  // namespace scull
