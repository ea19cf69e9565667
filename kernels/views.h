#pragma once

#include "kernels/strided_view.h"
#include "operators/tensor/slicing.h"

// The elements that the ops which only move them read or write, on any device.
namespace scull {

// All elements of an X of this shape, in the order of Out.
using Reordering = StridedView (*)(const OpContext& ctx, const Shape& x);

StridedView Transposed(const OpContext& ctx, const Shape& x);
StridedView Flipped(const OpContext& ctx, const Shape& x);
StridedView Upscaled(const OpContext& ctx, const Shape& x);
StridedView Downscaled(const OpContext& ctx, const Shape& x);
StridedView Shuffled(const OpContext& ctx, const Shape& x);

StridedView Tiled(const Shape& x, const Shape& out);

// Calls sum(from, to) for each step that adds up the tiles of `tiled`. It takes one axis at a time, as the
// repeats of all could exceed the highest rank.
template <typename Sum>
void ForEachSumOfTiles(const Shape& x, const Shape& tiled, const Sum& sum) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (tiled[axis] == x[axis]) continue;
    const Shape summed{x.Count(0, axis), 1, x[axis] * tiled.Count(axis + 1, x.rank())};
    sum(Shape{summed[0], tiled[axis] / x[axis], summed[2]}, summed);
  }
}
// A vector, repeated along the other axes.
StridedView AlongOneAxis(const Shape& shape, int axis);

// A value that is assigned to a part of this shape, repeated to fill it. Throws Error if it does not fit.
StridedView RepeatedValue(const Shape& value, const Shape& part);
// The part of a tensor that starts at its first element.
StridedView Corner(const Shape& whole, const Shape& part);
// The part of X that crop_tensor takes.
StridedView Cropped(const OpContext& ctx, const Shape& part);
// Those at the attribute `offset`, of a tensor that is not empty.
StridedView ViewDiagonals(const OpContext& ctx, const Shape& whole, int64_t first_axis = 0,
                          int64_t second_axis = 1);

// The elements that fill_diagonal sets, in a tensor that is not empty.
struct FilledDiagonal {
  FilledDiagonal(const OpContext& ctx, const Shape& shape);

  // It is -1 where the offset leaves the row.
  constexpr int64_t operator[](int64_t index) const {
    const int64_t column = index * step % columns + offset;
    return column >= 0 && column < columns ? index * step + offset : -1;
  }

  int64_t columns;
  int64_t offset;
  int64_t step = 0;
  int64_t count;
};

using SlicingReader = Slicing (*)(const OpContext&);
StridedView ViewOf(const Slicing& slicing, const Shape& x);

// The part of a tensor that set_value writes, and the shape that the value is broadcast to.
struct AssignedPart {
  AssignedPart(const OpContext& ctx, const Shape& x);

  StridedView Broadcast(const Shape& value) const;

  StridedView view;
  Shape shape;
};

// Of roll, which turns the other way if `direction` is -1. Without axes, it sees a flat tensor.
struct Rotation {
  Rotation(const OpContext& ctx, const Shape& x, int direction);

  // Calls copy(source, target) for each part. An axis that is shifted falls into two, which swap places.
  template <typename Copy>
  void ForEachPart(const Copy& copy, const StridedView& source, const StridedView& target, int axis) const {
    while (axis < shifts.rank() && shifts[axis] == 0) ++axis;
    if (axis == shifts.rank()) return copy(source, target);
    const auto move = [&](int64_t start, int64_t destination, int64_t count) {
      ForEachPart(copy, StridedView(source).Narrow(axis, start, count),
                  StridedView(target).Narrow(axis, destination, count), axis + 1);
    };
    const int64_t rest = source[axis].size - shifts[axis];
    move(0, shifts[axis], rest);
    move(rest, 0, shifts[axis]);
  }

  Shape shape;
  Shape shifts;
};

template <typename Copy>
void ForEachRotatedPart(const OpContext& ctx, const Shape& x, int direction, const Copy& copy) {
  const Rotation rotation(ctx, x, direction);
  rotation.ForEachPart(copy, StridedView(rotation.shape), StridedView(rotation.shape), 0);
}

}  // namespace scull
