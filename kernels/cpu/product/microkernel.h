#pragma once

#include <cstdint>

#include "operators/fused/activation.h"

namespace scull::cpu {

// The height of every register tile divides this.
inline constexpr int64_t kRowUnit = 24;

// What happens to a result before it is stored, in this order.
template <typename T>
struct Epilogue {
  const T* bias = nullptr;      // One for each column.
  const T* residual = nullptr;  // Laid out like the result.
  Activation activation{};      // For double, only relu.

  bool empty() const {
    return bias == nullptr && residual == nullptr && activation.kind == Activation::Kind::kNone;
  }
  // For the part of the result that starts in this column, and this many elements from its start.
  Epilogue At(int64_t column, int64_t offset) const {
    return {bias == nullptr ? nullptr : bias + column, residual == nullptr ? nullptr : residual + offset,
            activation};
  }
};

// Memory that a later call will read, which the tiles bring into the cache a little at each step.
struct Prefetch {
  const void* first = nullptr;
  int64_t bytes = 0;
};

// One call's work: all tiles of `rows` output rows and one panel of columns. The left operand is reached
// through a table of pointers, so its rows may lie anywhere, and overlap.
template <typename T>
struct Strip {
  const T* const* left = nullptr;
  int64_t left_pitch = 0;   // From one tap's pointers to the next tap's.
  int64_t left_offset = 0;  // Added to every pointer.
  int64_t taps = 1;
  int64_t depth = 0;         // Terms for each tap.
  const T* right = nullptr;  // taps * depth rows, readable up to a whole number of vectors.
  int64_t right_stride = 0;
  T* out = nullptr;
  int64_t out_stride = 0;
  int64_t rows = 0;
  int64_t columns = 0;  // At most panel_vectors * lanes.
  bool accumulate = false;
  Epilogue<T> epilogue{};
  Prefetch prefetch{};
};

// The innermost loops of every float and double product, in the best instruction set.
template <typename T>
struct Microkernel {
  int64_t lanes;
  int64_t panel_vectors;
  // out[r][c] = sum of left[tap][r][k] * right[tap][k][c]
  void (*multiply)(const Strip<T>&);
  // out[r][c] = sum of left[k][r] * right[k][c], for one tap
  void (*multiply_transposed)(const Strip<T>&);
  // out[r][c] = sum of left[tap][r][c]
  // There is no right operand, and any number of columns.
  // Its epilogue is a bias and a relu at most.
  void (*sum_taps)(const Strip<T>&);
  // Copies `columns` of each row into rows padded with zeros to whole vectors.
  void (*pack)(const T* from, int64_t row_stride, int64_t column_stride, int64_t rows, int64_t columns,
               T* to);

  static const Microkernel& Get();
};

}  // namespace scull::cpu
