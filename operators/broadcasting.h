#pragma once

#include <array>

#include "scull/shape.h"

// Broadcasting rules, for the shape rules and the kernels that must agree on them.
namespace scull {

// `shape` with axes of size 1 in front, up to `rank`.
Shape AlignRight(const Shape& shape, int rank);

// The operands of an elementwise op, at one rank. `axis` tells at which of the longer shape's axes the
// shorter starts; -1 aligns the two at the end.
std::array<Shape, 2> AlignOperands(const Shape& x, const Shape& y, int64_t axis);

// The shape that two of one rank broadcast to. Throws Error if there is none.
Shape Broadcast(const Shape& x, const Shape& y);

}  // namespace scull
