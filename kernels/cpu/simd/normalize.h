#pragma once

#include <cstdint>

namespace scull::cpu {

// The operands of layer_norm. Any pointer but `x` and `y` may be null.
template <typename T>
struct NormalizedRows {
  const T* x;
  int64_t width;
  double epsilon;
  const T* scale;
  const T* bias;
  T* y;
  T* means;
  T* variances;
};

// Computes the rows [begin, end), in the best instruction set. `y` may be `x`.
void NormalizeRows(const NormalizedRows<float>& rows, int64_t begin, int64_t end);

}  // namespace scull::cpu
