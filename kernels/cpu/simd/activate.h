#pragma once

#include "kernels/cpu/simd/sums.h"
#include "operators/fused/activation.h"

namespace scull::cpu {

// `out` is laid out like `x`, and may be the same.
void Activate(const Activation& activation, const RowBlock<float>& x, float* out);

inline void Activate(const Activation& activation, const float* x, int64_t count, float* out) {
  Activate(activation, {x, 1, count, count}, out);
}

// out = grads times the activation's slope at x, for the kinds that `has_slope`. `out` may be `x` or `grads`.
void MultiplyBySlope(const Activation& activation, const float* x, const float* grads, int64_t count,
                     float* out);

}  // namespace scull::cpu
