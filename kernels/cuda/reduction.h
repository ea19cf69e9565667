#pragma once

#include <limits>

#include "kernels/axis_split.h"
#include "kernels/cuda/launch.h"
#include "kernels/wrapping.h"

namespace scull::cuda {

template <typename T>
struct Sum {
  static constexpr T kNeutral = 0;
  __device__ T operator()(T a, T b) const { return WrappingAdd(a, b); }
};

template <typename T>
struct Max {
  static constexpr T kNeutral = -std::numeric_limits<T>::infinity();
  __device__ T operator()(T a, T b) const { return b > a ? b : a; }
};

template <typename T>
struct Load {
  __device__ T operator()(int64_t element) const { return elements[element]; }

  const T* elements;
};

// Reduces term(element) of [outer, length, inner] to [outer, inner]. The order depends on the sizes alone, so
// results repeat. A thread takes every n-th term of a lane, so that neighbours read neighbouring elements.
template <template <typename> typename Combine, typename T, typename Term>
void Reduce(Stream& stream, const AxisSplit& split, const Term& term, T* results) {
  constexpr int64_t kTermsPerThread = 32;
  const int64_t shares = std::max<int64_t>((split.length + kTermsPerThread - 1) / kTermsPerThread, 1);
  const int64_t step = shares * split.inner;
  const int64_t block = split.length * split.inner;
  T* partial = shares == 1 ? results : stream.Scratch<T>(split.outer * step);
  ForEach(stream, split.outer * step, [=] __device__(int64_t i) {
    const int64_t begin = i / step * block;
    T result = Combine<T>::kNeutral;
    // A fixed count lets several loads be on their way at once.
#pragma unroll 8
    for (int64_t taken = 0, at = i % step; taken < kTermsPerThread; ++taken, at += step)
      result = Combine<T>()(result, at < block ? static_cast<T>(term(begin + at)) : Combine<T>::kNeutral);
    partial[i] = result;
  });
  if (shares > 1) Reduce<Combine>(stream, {split.outer, shares, split.inner}, Load<T>{partial}, results);
}

// The reverse of broadcasting. `to` has the rank of `from`, with 1 on the axes to sum over.
template <typename T>
void SumToShape(Stream& stream, const T* terms, Shape from, const Shape& to, T* sums);

}  // namespace scull::cuda
