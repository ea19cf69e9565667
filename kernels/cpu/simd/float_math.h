#pragma once

#include <cstdint>

#include "kernels/axis_split.h"
#include "kernels/cpu/simd/sums.h"
#include "kernels/softmax_range.h"

namespace scull::cpu {

// Functions of float or double arrays, in the best instruction set.
template <typename T>
struct FloatMath {
  // (x + before) * scale + after
  void (*affine)(const T* x, int64_t count, T before, T scale, T after, T* out);
  void (*softmax)(const T* x, const AxisSplit& split, T* out);
  // Each column's first maximum and, unless `rows` is null, its row. The block's first is number `first_row`.
  void (*max_of_rows)(const RowBlock<T>& block, int64_t first_row, T* maxima, int32_t* rows);

  static const FloatMath& Get();
};

}  // namespace scull::cpu
