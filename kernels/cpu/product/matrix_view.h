#pragma once

#include <cstdint>

namespace scull::cpu {

// A matrix in memory that something else owns.
template <typename T>
struct MatrixView {
  const T* data;
  int64_t rows;
  int64_t columns;
  int64_t row_stride = columns;
  int64_t column_stride = 1;

  int64_t size() const { return rows * columns; }
  MatrixView Transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  MatrixView Rows(int64_t first, int64_t count) const {
    return {data + first * row_stride, count, columns, row_stride, column_stride};
  }
  // In a stack of dense matrices, the one that lies `count` further on.
  MatrixView Next(int64_t count) const {
    return {data + count * size(), rows, columns, row_stride, column_stride};
  }
};

enum class Write : uint8_t { kOverwrite, kAccumulate };

}  // namespace scull::cpu
