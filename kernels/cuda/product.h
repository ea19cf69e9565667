#pragma once

#include "kernels/cuda/runtime/stream.h"

namespace scull::cuda {

// A stack of dense, row-major matrices, or of their transposes.
template <typename T>
struct Matrices {
  Matrices Transposed() const { return {elements, columns, rows, !is_transposed, is_shared}; }

  const T* elements;
  int64_t rows;  // These two are the sizes after transposing.
  int64_t columns;
  bool is_transposed = false;
  bool is_shared = false;  // One matrix serves the whole stack.
};

// Writes `count` products, one after the other.
template <typename T>
void Multiply(Stream& stream, const Matrices<T>& left, const Matrices<T>& right, T* out, int64_t count = 1);

}  // namespace scull::cuda
