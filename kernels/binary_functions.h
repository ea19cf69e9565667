#pragma once

#include "kernels/wrapping.h"

// The members of the elementwise family. Of gives the result; GradX and GradY give each operand's share of
// the result's gradient.
namespace scull::binary {

struct Add {
  template <typename T>
  static constexpr T Of(T x, T y) {
    return WrappingAdd(x, y);
  }
};

struct Sub {
  template <typename T>
  static constexpr T Of(T x, T y) {
    return static_cast<T>(static_cast<WrappingType<T>>(x) - static_cast<WrappingType<T>>(y));
  }
};

struct Mul {
  template <typename T>
  static constexpr T Of(T x, T y) {
    return WrappingMultiply(x, y);
  }
  template <typename T>
  static constexpr T GradX(T /*x*/, T y, T grad) {
    return grad * y;
  }
  template <typename T>
  static constexpr T GradY(T x, T /*y*/, T grad) {
    return grad * x;
  }
};

// The caller refuses an integer divisor of 0.
struct Div {
  template <typename T>
  static constexpr T Of(T x, T y) {
    return std::is_integral_v<T> && y == -1 ? WrappingMultiply(x, y) : x / y;
  }
  template <typename T>
  static constexpr T GradX(T /*x*/, T y, T grad) {
    return grad / y;
  }
  template <typename T>
  static constexpr T GradY(T x, T y, T grad) {
    return -grad * (x / y) / y;
  }
};

struct Max {
  template <typename T>
  static constexpr T Of(T x, T y) {
    return x > y ? x : y;
  }
  template <typename T>
  static constexpr T GradX(T x, T y, T grad) {
    return x > y ? grad : 0;
  }
  template <typename T>
  static constexpr T GradY(T x, T y, T grad) {
    return x <= y ? grad : 0;
  }
};

struct Min {
  template <typename T>
  static constexpr T Of(T x, T y) {
    return x < y ? x : y;
  }
  template <typename T>
  static constexpr T GradX(T x, T y, T grad) {
    return x < y ? grad : 0;
  }
  template <typename T>
  static constexpr T GradY(T x, T y, T grad) {
    return x >= y ? grad : 0;
  }
};

}  // namespace scull::binary
