#pragma once

#include <cstdint>

namespace scull::cpu {

// The height of every register tile divides this.
inline constexpr int64_t kRowUnit = 24;

// One call's work: all tiles of `rows` output rows and one panel of columns. The left operand is reached
// through a table of pointers, so its rows may lie anywhere, and overlap.
template <typename T>
struct Strip {
  const T* const* left;
  int64_t left_pitch;   // From one tap's pointers to the next tap's.
  int64_t left_offset;  // Added to every pointer.
  int64_t taps;
  int64_t depth;   // Terms for each tap.
  const T* right;  // taps * depth rows, readable up to a whole number of vectors.
  int64_t right_stride;
  T* out;
  int64_t out_stride;
  int64_t rows;
  int64_t columns;  // At most panel_vectors * lanes.
  bool accumulate;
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
  // Copies `columns` of each row into rows padded with zeros to whole vectors.
  void (*pack)(const T* from, int64_t row_stride, int64_t column_stride, int64_t rows, int64_t columns,
               T* to);

  static const Microkernel& Get();
};

}  // namespace scull::cpu
