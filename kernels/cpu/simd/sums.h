#pragma once

#include <cstdint>

#include "kernels/cpu/broadcast_loop.h"

namespace scull::cpu {

template <typename T>
struct RowBlock {
  const T* first;
  int64_t rows;  // At least one.
  int64_t width;
  int64_t stride;
};

// Additions in the best instruction set, for float, double, int32_t and int64_t.
template <typename T>
struct Sums {
  // The block's offsets are added to the three pointers. `out` may be `x`.
  void (*add)(const BroadcastBlock& block, const T* x, const T* y, T* out);
  // Sums a block's rows into one, and does so for `count` blocks that follow one another.
  void (*sum_rows)(const RowBlock<T>& block, int64_t count, T* sums);

  static const Sums& Get();
};

}  // namespace scull::cpu
