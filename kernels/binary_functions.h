#pragma once

#include <cmath>

#include "kernels/shared.h"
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

// Prefers a number to NaN, and X in a tie.
template <bool kLargest>
struct ExtremeNumber {
  template <typename T>
  SCULL_SHARED static bool TakesX(T x, T y) {
    return (kLargest ? x >= y : x <= y) || std::isnan(y);
  }
  template <typename T>
  SCULL_SHARED static T Of(T x, T y) {
    return TakesX(x, y) ? x : y;
  }
  template <typename T>
  SCULL_SHARED static T GradX(T x, T y, T grad) {
    return TakesX(x, y) ? grad : 0;
  }
  template <typename T>
  SCULL_SHARED static T GradY(T x, T y, T grad) {
    return TakesX(x, y) ? 0 : grad;
  }
};

using Fmax = ExtremeNumber<true>;
using Fmin = ExtremeNumber<false>;

// Has the sign of y. The caller refuses an integer divisor of 0, here and in FloorDiv.
struct Mod {
  template <typename T>
  SCULL_SHARED static T Of(T x, T y) {
    T rest = 0;
    if constexpr (std::is_integral_v<T>) {
      if (y != -1) rest = x % y;
    } else {
      rest = std::fmod(x, y);
    }
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
  }
};

struct FloorDiv {
  template <typename T>
  SCULL_SHARED static T Of(T x, T y) {
    if constexpr (std::is_integral_v<T>) {
      return Div::Of(x, y) - ((x < 0) != (y < 0) && Mod::Of(x, y) != 0 ? 1 : 0);
    } else {
      if (y == 0) return x / y;
      // x / y could round up to a whole number.
      const T rest = std::fmod(x, y);
      return std::round((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0) ? 1 : 0);
    }
  }
};

struct Pow {
  template <typename T>
  SCULL_SHARED static T Of(T x, T y) {
    if constexpr (std::is_integral_v<T>) {
      if (y < 0 && x != 1 && x != -1) return 0;
      T power = 1;
      for (auto bits = static_cast<uint64_t>(y); bits != 0; bits /= 2, x = WrappingMultiply(x, x)) {
        if (bits % 2 == 1) power = WrappingMultiply(power, x);
      }
      return power;
    } else {
      return y == 2 ? x * x : std::pow(x, y);
    }
  }
  template <typename T>
  SCULL_SHARED static T GradX(T x, T y, T grad) {
    return grad * y * std::pow(x, y - 1);
  }
  template <typename T>
  SCULL_SHARED static T GradY(T x, T y, T grad) {
    return grad * std::log(x) * std::pow(x, y);
  }
};

struct Prelu {
  template <typename T>
  SCULL_SHARED static T Of(T x, T y) {
    return x > 0 ? x : x * y;
  }
  template <typename T>
  SCULL_SHARED static T GradX(T x, T y, T grad) {
    return x > 0 ? grad : grad * y;
  }
  template <typename T>
  SCULL_SHARED static T GradY(T x, T /*y*/, T grad) {
    return x > 0 ? 0 : grad * x;
  }
};

struct Equal {
  template <typename T>
  SCULL_SHARED static bool Of(T x, T y) {
    if constexpr (std::is_floating_point_v<T>) {
      constexpr double kTolerance = 1e-8;
      if (std::abs(x - y) < kTolerance) return true;
    }
    return x == y;
  }
};

struct NotEqual {
  template <typename T>
  SCULL_SHARED static bool Of(T x, T y) {
    return !Equal::Of(x, y);
  }
};

template <typename Order>
struct Ordered {
  template <typename T>
  SCULL_SHARED static bool Of(T x, T y) {
    return Order()(x, y);
  }
};

}  // namespace scull::binary
