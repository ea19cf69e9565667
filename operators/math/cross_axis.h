#pragma once

#include "scull/op_context.h"

namespace scull {

// The axis along which the vectors of `cross` lie. Throws Error if there is none of size 3.
inline int ReadCrossAxis(const OpContext& ctx) {
  constexpr int64_t kFirstThatFits = 9;
  const Shape& shape = ctx.Input("X").shape();
  if (ctx.Int("dim") == kFirstThatFits) {
    const auto* found = std::ranges::find_if(shape, [](int64_t size) { return Agree(size, 3); });
    SCULL_CHECK(found != shape.end(), "X must have an axis of size 3, but has shape {}", shape);
    return static_cast<int>(found - shape.begin());
  }
  const int axis = shape.ResolveAxis(ctx.Int("dim"));
  SCULL_CHECK(Agree(shape[axis], 3), "axis {} of X must have size 3, but X has shape {}", axis, shape);
  return axis;
}

}  // namespace scull
