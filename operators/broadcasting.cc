#include "operators/broadcasting.h"

#include "scull/error.h"

namespace scull {
namespace {

Shape PlaceAt(const Shape& shape, int64_t axis, int rank) {
  // Paddle 1.x dropped trailing ones, so they may reach past the end.
  int length = shape.rank();
  while (length > 0 && axis > rank - length && shape[length - 1] == 1) --length;
  SCULL_CHECK(axis >= 0 && axis <= rank - length, "shape {} does not fit into rank {} from axis {} on", shape,
              rank, axis);
  return Shape::Filled(axis, 1).Append(shape.Slice(0, length)).Append(Shape::Filled(rank - axis - length, 1));
}

}  // namespace

Shape AlignRight(const Shape& shape, int rank) { return Shape::Filled(rank - shape.rank(), 1).Append(shape); }

std::array<Shape, 2> AlignOperands(const Shape& x, const Shape& y, int64_t axis) {
  const int rank = std::max(x.rank(), y.rank());
  // Paddle does not look at the axis if the shapes are equal.
  if (axis == -1 || Agree(x, y)) return {AlignRight(x, rank), AlignRight(y, rank)};
  if (x.rank() == rank) return {x, PlaceAt(y, axis, rank)};
  return {PlaceAt(x, axis, rank), y};
}

Shape Broadcast(const Shape& x, const Shape& y) {
  Shape result = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    SCULL_CHECK(x[axis] == 1 || y[axis] == 1 || Agree(x[axis], y[axis]),
                "shapes {} and {} do not broadcast: on axis {}, the sizes differ and neither is 1", x, y,
                axis);
    if (y[axis] != 1) result[axis] = x[axis] == 1 ? y[axis] : std::max(x[axis], y[axis]);
  }
  return result;
}

}  // namespace scull
