#pragma once

#include "scull/error.h"
#include "scull/shape.h"

namespace scull {

// One diagonal of each matrix that two axes of a tensor span. `offset` counts upwards from the main one.
struct Diagonal {
  Diagonal(const Shape& whole, int64_t offset, int64_t first_axis = 0, int64_t second_axis = 1)
      : row_axis(whole.ResolveAxis(first_axis)), column_axis(whole.ResolveAxis(second_axis)) {
    SCULL_CHECK(row_axis != column_axis, "a diagonal needs two axes, but both are axis {}", row_axis);
    for (int axis = 0; axis < whole.rank(); ++axis) {
      if (axis != row_axis && axis != column_axis) shape.Append(whole[axis]);
    }
    const int64_t rows = whole[row_axis];
    const int64_t columns = whole[column_axis];
    if (rows == kUnknownSize || columns == kUnknownSize) {
      shape.Append(kUnknownSize);
      return;
    }
    first_row = -std::clamp<int64_t>(offset, -rows, 0);
    first_column = std::clamp<int64_t>(offset, 0, columns);
    shape.Append(std::min(rows - first_row, columns - first_column));
  }

  int row_axis;
  int column_axis;
  int64_t first_row = 0;
  int64_t first_column = 0;
  Shape shape;  // The other axes, and then the diagonal.
};

}  // namespace scull
