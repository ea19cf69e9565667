#pragma once

#include "kernels/cuda/sort/sort_rows.h"

namespace scull::cuda {

// The first `kept` elements of each row in order, and where in their row they were. Both lie in scratch
// memory.
template <typename T>
struct SortedRows {
  SortedRows(Stream& stream, const T* rows, int64_t count, int64_t length, int64_t kept, bool descending)
      : width(kept) {
    if (count * kept == 0) return;
    const Rows<SortKey<T>> sorted = SortIntoScratch<SortKey<T>>(
        stream,
        {reinterpret_cast<const SortKey<T>*>(rows), count, length, kept, std::floating_point<T>, descending});
    values = reinterpret_cast<const T*>(sorted.out);
    positions = sorted.indices;
  }

  constexpr T ValueAt(int64_t row, int64_t rank) const { return values[row * width + rank]; }
  constexpr int64_t PositionAt(int64_t row, int64_t rank) const { return positions[row * width + rank]; }

  int64_t width;
  const T* values = nullptr;
  const int64_t* positions = nullptr;
};

}  // namespace scull::cuda
