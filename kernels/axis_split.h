#pragma once

#include "scull/shape.h"

namespace scull {

// A tensor seen as [outer, length, inner]. Its lanes run along the middle axis, `inner` elements apart.
struct AxisSplit {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;

  int64_t lanes() const { return outer * inner; }
  int64_t LaneStart(int64_t lane) const { return lane / inner * length * inner + lane % inner; }
};

// Rank 0 is one lane of one element.
inline AxisSplit SplitAt(const Shape& shape, int64_t axis) {
  if (shape.rank() == 0) return {};
  const int middle = shape.ResolveAxis(axis);
  return {shape.Count(0, middle), shape[middle], shape.Count(middle + 1, shape.rank())};
}

}  // namespace scull
