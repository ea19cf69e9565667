#pragma once

#include <cmath>
#include <numbers>

#include "kernels/binary_functions.h"
#include "scull/op_context.h"

// The functions of one element. Of gives the result. The derivative is Slope, or SlopeFromOut where Paddle's
// grad op gets the result and not X.
namespace scull::unary {

// NaN stays NaN.
template <typename T>
T Clamp(T x, T low, T high) {
  return std::min(std::max(x, low), high);
}

template <typename T>
T LogOnePlusExp(T x) {
  return std::max<T>(x, 0) + std::log1p(std::exp(-std::abs(x)));
}

template <typename T>
struct Relu {
  static T Of(T x) { return x > 0 ? x : 0; }
  static T SlopeFromOut(T out) { return out > 0 ? 1 : 0; }
};

template <typename T>
struct Sigmoid {
  static T Of(T x) { return 1 / (1 + std::exp(-x)); }
  static T SlopeFromOut(T out) { return out * (1 - out); }
};

template <typename T>
struct Tanh {
  static T Of(T x) { return std::tanh(x); }
  static T SlopeFromOut(T out) { return 1 - out * out; }
};

template <typename T>
struct Sqrt {
  static T Of(T x) { return std::sqrt(x); }
  static T SlopeFromOut(T out) { return 1 / (2 * out); }
};

template <typename T>
struct Square {
  static T Of(T x) { return WrappingMultiply(x, x); }
  static T Slope(T x) { return 2 * x; }
};

template <typename T>
struct Sign {
  static T Of(T x) { return x > 0 ? 1 : x < 0 ? -1 : x; }
};

template <typename T>
struct Relu6 {
  const OpContext& ctx;
  T threshold = ctx.Float("threshold");

  T Of(T x) const { return Clamp<T>(x, 0, threshold); }
  T SlopeFromOut(T out) const { return out > 0 && out < threshold ? 1 : 0; }
};

template <typename T>
struct Brelu {
  const OpContext& ctx;
  T t_min = ctx.Float("t_min");
  T t_max = ctx.Float("t_max");

  T Of(T x) const { return Clamp(x, t_min, t_max); }
  T Slope(T x) const { return x > t_min && x < t_max ? 1 : 0; }
};

template <typename T>
struct LeakyRelu {
  const OpContext& ctx;
  T alpha = ctx.Float("alpha");

  T Of(T x) const { return x < 0 ? alpha * x : x; }
  T Slope(T x) const { return x < 0 ? alpha : 1; }
};

template <typename T>
struct ThresholdedRelu {
  const OpContext& ctx;
  T threshold = ctx.Float("threshold");

  T Of(T x) const { return x <= threshold ? 0 : x; }
  T Slope(T x) const { return x > threshold ? 1 : 0; }
};

template <typename T>
struct HardShrink {
  const OpContext& ctx;
  T threshold = ctx.Float("threshold");

  T Of(T x) const { return std::abs(x) <= threshold ? 0 : x; }
  T Slope(T x) const { return std::abs(x) > threshold ? 1 : 0; }
};

template <typename T>
struct Softshrink {
  const OpContext& ctx;
  T lambda = ctx.Float("lambda");

  T Of(T x) const { return x - Clamp(x, -lambda, lambda); }
  T Slope(T x) const { return std::abs(x) > lambda ? 1 : 0; }
};

template <typename T>
struct HardSigmoid {
  const OpContext& ctx;
  T slope = ctx.Float("slope");
  T offset = ctx.Float("offset");

  T Of(T x) const { return Clamp<T>(slope * x + offset, 0, 1); }
  T SlopeFromOut(T out) const { return out > 0 && out < 1 ? slope : 0; }
};

template <typename T>
struct HardSwish {
  const OpContext& ctx;
  T threshold = ctx.Float("threshold");
  T scale = ctx.Float("scale");
  T offset = ctx.Float("offset");

  T Of(T x) const { return x * Clamp<T>(x + offset, 0, threshold) / scale; }
  T Slope(T x) const {
    return (x + offset <= 0 ? 0 : x + offset < threshold ? 2 * x + offset : threshold) / scale;
  }
};

template <typename T>
struct Silu {
  static T Of(T x) { return x * Sigmoid<T>::Of(x); }
  static T Slope(T x) {
    const T gate = Sigmoid<T>::Of(x);
    return gate * (1 + x * (1 - gate));
  }
};

template <typename T>
struct Swish {
  const OpContext& ctx;
  T beta = ctx.Float("beta");

  T Of(T x) const { return x * Sigmoid<T>::Of(beta * x); }
  T Slope(T x) const { return Silu<T>::Slope(beta * x); }
};

template <typename T>
struct Gelu {
  const OpContext& ctx;
  bool approximate = ctx.Bool("approximate");

  static constexpr T kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr T kCubic = 0.044715;
  T Gate(T x) const {
    if (approximate) return Sigmoid<T>::Of(2 * kRootOfTwoOverPi * x * (1 + kCubic * x * x));
    return std::erfc(-x / std::numbers::sqrt2_v<T>) / 2;
  }
  T Of(T x) const { return x * Gate(x); }
  T Slope(T x) const {
    const T gate = Gate(x);
    if (approximate) return gate + 2 * x * gate * (1 - gate) * kRootOfTwoOverPi * (1 + 3 * kCubic * x * x);
    return gate + x * kRootOfTwoOverPi / 2 * std::exp(-x * x / 2);
  }
};

template <typename T>
struct Elu {
  const OpContext& ctx;
  T alpha = ctx.Float("alpha");

  T Of(T x) const { return x < 0 ? alpha * std::expm1(x) : x; }
  T Slope(T x) const { return x > 0 ? 1 : alpha * std::exp(x); }
};

template <typename T>
struct Celu {
  const OpContext& ctx;
  T alpha = ctx.Float("alpha");

  T Of(T x) const { return x < 0 ? alpha * std::expm1(x / alpha) : x; }
  T Slope(T x) const { return x > 0 ? 1 : std::exp(x / alpha); }
};

template <typename T>
struct Selu {
  const OpContext& ctx;
  T scale = ctx.Float("scale");
  T alpha = ctx.Float("alpha");

  T Of(T x) const { return scale * (x < 0 ? alpha * std::expm1(x) : x); }
  T SlopeFromOut(T out) const { return out > 0 ? scale : out + scale * alpha; }
};

template <typename T>
struct Logsigmoid {
  static T Of(T x) { return -LogOnePlusExp(-x); }
  static T Slope(T x) { return Sigmoid<T>::Of(-x); }
};

template <typename T>
struct Softplus {
  const OpContext& ctx;
  T beta = ctx.Float("beta");
  T threshold = ctx.Float("threshold");

  T Of(T x) const { return beta * x > threshold ? x : LogOnePlusExp(beta * x) / beta; }
  T Slope(T x) const { return beta * x > threshold ? 1 : Sigmoid<T>::Of(beta * x); }
};

template <typename T>
struct SoftRelu {
  const OpContext& ctx;
  T threshold = ctx.Float("threshold");

  T Of(T x) const { return LogOnePlusExp(Clamp(x, -threshold, threshold)); }
  T SlopeFromOut(T out) const { return std::abs(out) < threshold ? -std::expm1(-out) : 0; }
};

template <typename T>
struct Mish {
  const OpContext& ctx;
  T threshold = ctx.Float("threshold");

  T Soften(T x) const { return x > threshold ? x : LogOnePlusExp(x); }
  T Of(T x) const { return x * std::tanh(Soften(x)); }
  T Slope(T x) const {
    const T soft = Soften(x);
    const T gate = std::tanh(soft);
    return gate - x * (1 - gate * gate) * std::expm1(-soft);
  }
};

template <typename T>
struct Softsign {
  static T Of(T x) { return x / (1 + std::abs(x)); }
  static T Slope(T x) { return 1 / Square<T>::Of(1 + std::abs(x)); }
};

template <typename T>
struct TanhShrink {
  static T Of(T x) { return x - std::tanh(x); }
  static T Slope(T x) { return Square<T>::Of(std::tanh(x)); }
};

template <typename T>
struct Stanh {
  const OpContext& ctx;
  T scale_a = ctx.Float("scale_a");
  T scale_b = ctx.Float("scale_b");

  T Of(T x) const { return scale_b * std::tanh(scale_a * x); }
  T Slope(T x) const { return scale_a * scale_b * Tanh<T>::SlopeFromOut(std::tanh(scale_a * x)); }
};

template <typename T>
struct Logit {
  const OpContext& ctx;
  T eps = ctx.Float("eps");

  T Of(T x) const {
    const T held = eps == 0 ? x : Clamp(x, eps, 1 - eps);
    return std::log(held / (1 - held));
  }
  T Slope(T x) const { return x < eps || x > 1 - eps ? 0 : 1 / (x * (1 - x)); }
};

template <typename T>
struct Abs {
  static T Of(T x) {
    if constexpr (std::is_integral_v<T>) return x < 0 ? WrappingMultiply<T>(x, -1) : x;
    return std::abs(x);
  }
  static T Slope(T x) { return Sign<T>::Of(x); }
};

template <typename T>
struct Pow {
  const OpContext& ctx;
  T factor = ctx.Float("factor");

  T Of(T x) const { return factor == 3 ? WrappingMultiply(x, Square<T>::Of(x)) : binary::Pow::Of(x, factor); }
  T Slope(T x) const { return factor * binary::Pow::Of(x, factor - 1); }
};

template <typename T>
struct Reciprocal {
  static T Of(T x) { return 1 / x; }
  static T SlopeFromOut(T out) { return -out * out; }
};

template <typename T>
struct Rsqrt {
  static T Of(T x) { return 1 / std::sqrt(x); }
  static T SlopeFromOut(T out) { return -out * out * out / 2; }
};

template <typename T>
struct Exp {
  static T Of(T x) { return std::exp(x); }
  static T SlopeFromOut(T out) { return out; }
};

template <typename T>
struct Expm1 {
  static T Of(T x) { return std::expm1(x); }
  static T SlopeFromOut(T out) { return out + 1; }
};

template <typename T>
struct Log {
  static T Of(T x) { return std::log(x); }
  static T Slope(T x) { return 1 / x; }
};

template <typename T>
struct Log2 {
  static T Of(T x) { return std::log2(x); }
  static T Slope(T x) { return std::numbers::log2e_v<T> / x; }
};

template <typename T>
struct Log10 {
  static T Of(T x) { return std::log10(x); }
  static T Slope(T x) { return std::numbers::log10e_v<T> / x; }
};

template <typename T>
struct Log1p {
  static T Of(T x) { return std::log1p(x); }
  static T Slope(T x) { return 1 / (1 + x); }
};

template <typename T>
struct Erf {
  static T Of(T x) { return std::erf(x); }
  static T Slope(T x) { return 2 * std::numbers::inv_sqrtpi_v<T> * std::exp(-x * x); }
};

template <typename T>
struct Sin {
  static T Of(T x) { return std::sin(x); }
  static T Slope(T x) { return std::cos(x); }
};

template <typename T>
struct Cos {
  static T Of(T x) { return std::cos(x); }
  static T Slope(T x) { return -std::sin(x); }
};

template <typename T>
struct Tan {
  static T Of(T x) { return std::tan(x); }
  static T Slope(T x) { return 1 / Square<T>::Of(std::cos(x)); }
};

template <typename T>
struct Asin {
  static T Of(T x) { return std::asin(x); }
  static T Slope(T x) { return 1 / std::sqrt(1 - x * x); }
};

template <typename T>
struct Acos {
  static T Of(T x) { return std::acos(x); }
  static T Slope(T x) { return -1 / std::sqrt(1 - x * x); }
};

template <typename T>
struct Atan {
  static T Of(T x) { return std::atan(x); }
  static T Slope(T x) { return 1 / (1 + x * x); }
};

template <typename T>
struct Sinh {
  static T Of(T x) { return std::sinh(x); }
  static T Slope(T x) { return std::cosh(x); }
};

template <typename T>
struct Cosh {
  static T Of(T x) { return std::cosh(x); }
  static T Slope(T x) { return std::sinh(x); }
};

template <typename T>
struct Asinh {
  static T Of(T x) { return std::asinh(x); }
  static T Slope(T x) { return 1 / std::sqrt(x * x + 1); }
};

template <typename T>
struct Acosh {
  static T Of(T x) { return std::acosh(x); }
  static T Slope(T x) { return 1 / std::sqrt(x * x - 1); }
};

template <typename T>
struct Atanh {
  static T Of(T x) { return std::atanh(x); }
  static T Slope(T x) { return 1 / (1 - x * x); }
};

template <typename T>
struct Ceil {
  static T Of(T x) { return std::ceil(x); }
};

template <typename T>
struct Floor {
  static T Of(T x) { return std::floor(x); }
};

template <typename T>
struct Round {
  static T Of(T x) { return std::round(x); }
};

template <typename T>
struct Trunc {
  static T Of(T x) {
    if constexpr (std::is_integral_v<T>) return x;
    return std::trunc(x);
  }
};

}  // namespace scull::unary
