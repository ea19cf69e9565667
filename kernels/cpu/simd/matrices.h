#pragma once

#include "kernels/cpu/product/matrix_view.h"

namespace scull::cpu {

// What prepares the operands of float and double products, in the best instruction set.
template <typename T>
struct Matrices {
  // Into rows that start `to_stride` apart. One of the view's strides is 1: a transposed view is transposed.
  void (*copy)(const MatrixView<T>& from, T* to, int64_t to_stride);
  bool (*is_finite)(const T* values, int64_t count);

  static const Matrices& Get();
};

}  // namespace scull::cpu
