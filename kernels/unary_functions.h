#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/shared.h"
#include "kernels/wrapping.h"

// What the formulas of the functions of one element are made of.
namespace scull {

// NaN stays NaN.
template <typename T>
SCULL_SHARED T Clamp(T x, T low, T high) {
  return std::min(std::max(x, low), high);
}

template <typename T>
SCULL_SHARED T Sign(T x) {
  return x > 0 ? 1 : x < 0 ? -1 : x;
}

template <typename T>
SCULL_SHARED T Magnitude(T x) {
  return std::is_integral_v<T> && x < 0 ? WrappingMultiply<T>(x, -1) : std::abs(x);
}

SCULL_SHARED auto Square(auto x) { return WrappingMultiply(x, x); }
SCULL_SHARED auto Sigmoid(auto x) { return 1 / (1 + std::exp(-x)); }
SCULL_SHARED auto Logit(auto x) { return std::log(x / (1 - x)); }
SCULL_SHARED auto LogOnePlusExp(auto x) { return std::max(x, {}) + std::log1p(std::exp(-std::abs(x))); }

SCULL_SHARED auto SiluSlope(auto x) {
  const auto gate = Sigmoid(x);
  return gate * (1 + x * (1 - gate));
}

SCULL_SHARED auto MishSlope(auto x, auto soft) {
  const auto gate = std::tanh(soft);
  return gate - x * (1 - gate * gate) * std::expm1(-soft);
}

template <typename T>
constexpr T kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
template <typename T>
constexpr T kGeluCubic = 0.044715;

template <typename T>
SCULL_SHARED T GeluGate(T x, bool approximate) {
  if (approximate) return Sigmoid(2 * kRootOfTwoOverPi<T> * x * (1 + kGeluCubic<T> * x * x));
  return std::erfc(-x / std::numbers::sqrt2_v<T>) / 2;
}

template <typename T>
SCULL_SHARED T GeluSlope(T x, bool approximate) {
  const T gate = GeluGate(x, approximate);
  if (approximate)
    return gate + 2 * x * gate * (1 - gate) * kRootOfTwoOverPi<T> * (1 + 3 * kGeluCubic<T> * x * x);
  return gate + x * kRootOfTwoOverPi<T> / 2 * std::exp(-x * x / 2);
}

}  // namespace scull
