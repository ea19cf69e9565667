#pragma once

#include "operators/tensor/attribute_values.h"
#include "scull/op_context.h"

// Which part of a tensor an op's attributes name, for the shape rules and the kernels that must agree on it.
namespace scull {

struct IndexRange {
  int64_t start;
  int64_t count;
  int64_t step;
};

// The lists of slice, strided_slice or set_value, with an entry for each of `axes`.
struct Slicing {
  static Slicing OfSlice(const OpContext& ctx);
  static Slicing OfStridedSlice(const OpContext& ctx);
  static Slicing OfSetValue(const OpContext& ctx);

  bool Drops(int axis, const Shape& x) const;
  // As in NumPy. Without has_numpy_ends, an end of -1 runs through index 0 if the step is negative.
  IndexRange RangeOf(size_t entry, const Shape& x) const;
  // `sliced` without the dropped axes, and with one of size 1 in front of each of `new_axes`.
  Shape ResultShape(const Shape& sliced) const;

  std::span<const int64_t> axes;
  std::span<const int64_t> starts;
  std::span<const int64_t> ends;
  std::span<const int64_t> steps;  // Empty if all are 1.
  std::span<const int64_t> dropped_axes;
  std::span<const int64_t> new_axes;
  bool has_numpy_ends = false;
};

// What set_value writes if it has no ValueTensor.
ListedValues ReadAssignedValues(const OpContext& ctx);
// The shape of set_value's value, with axes of size 1 added or dropped in front to give it this rank.
Shape AlignValue(const Shape& value, int rank);

// The size of one of split's results along an axis of `total`. Its attributes have been checked.
int64_t SizeOfSection(const OpContext& ctx, size_t index, int64_t total);

}  // namespace scull
