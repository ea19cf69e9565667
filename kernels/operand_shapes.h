#pragma once

#include "operators/broadcasting.h"
#include "scull/op_context.h"

namespace scull {

// The shapes of an elementwise op's X and Y, at one rank.
inline std::array<Shape, 2> OperandShapes(const OpContext& ctx) {
  return AlignOperands(ctx.Input("X").shape(), ctx.Input("Y").shape(), ctx.Int("axis"));
}

}  // namespace scull
