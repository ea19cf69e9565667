#pragma once

#include <limits>

#include "kernels/wrapping.h"

// Ways to combine the terms of a reduction.
namespace scull::combiners {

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
    return (kLargest ? a > b : a < b) || a != a ? a : b;  // NOLINT(misc-redundant-expression)
  }
};

}  // namespace scull::combiners
