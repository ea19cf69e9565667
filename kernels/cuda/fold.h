#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <limits>

#include "kernels/wrapping.h"

// Ways to combine terms, and how one thread combines its share of them.
namespace scull::cuda {

template <typename T>
struct Sum {
  static constexpr T Neutral() { return 0; }
  static constexpr T Of(T a, T b) { return WrappingAdd(a, b); }
};

// Passes over NaN.
template <typename T>
struct Max {
  static constexpr T Neutral() { return -std::numeric_limits<T>::infinity(); }
  static constexpr T Of(T a, T b) { return b > a ? b : a; }
};

// NaN wins.
template <typename T, bool kLargest>
struct Extreme {
  using Limits = std::numeric_limits<T>;
  static constexpr T Neutral() {
    return Limits::has_infinity ? (kLargest ? T{0} - Limits::infinity() : Limits::infinity())
           : kLargest           ? Limits::lowest()
                                : Limits::max();
  }
  static constexpr T Of(T a, T b) {
    return (kLargest ? a > b : a < b) || a != a ? a : b;
  }  // NOLINT(misc-redundant-expression)
};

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
