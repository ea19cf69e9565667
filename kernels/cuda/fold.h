#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "kernels/combiners.h"

// How one thread combines its share of a reduction's terms.
namespace scull::cuda {

using combiners::Extreme, combiners::Max, combiners::Sum;

// Combines term(at) for at = begin, begin + step and so on, below `end`.
template <typename Combine, typename Term>
__device__ auto Fold(int64_t begin, int64_t end, int64_t step, const Term& term) {
  using T = decltype(Combine::Neutral());
  constexpr int kBatch = 8;  // So many loads are on their way at once.
  T result = Combine::Neutral();
  for (; begin + (kBatch - 1) * step < end; begin += kBatch * step) {
    T terms[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) terms[i] = term(begin + i * step);
#pragma unroll
    for (const T& each : terms) result = Combine::Of(result, each);
  }
#pragma unroll
  for (int i = 0; i < kBatch - 1; ++i, begin += step)
    result = Combine::Of(result, begin < end ? static_cast<T>(term(begin)) : Combine::Neutral());
  return result;
}

}  // namespace scull::cuda
