// Activations of vectors, compiled once for each instruction set. Unlike Highway's functions, they pass NaN
// on. The polynomials are minimax fits.
#if defined(SCULL_FLOAT_FUNCTIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SCULL_FLOAT_FUNCTIONS_INL_H
#undef SCULL_FLOAT_FUNCTIONS_INL_H
#else
#define SCULL_FLOAT_FUNCTIONS_INL_H
#endif

#include <numbers>

#include "kernels/cpu/simd/vectors-inl.h"
#include "operators/fused/activation.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {

using Floats = Vector<float>;

template <typename V>
HWY_INLINE V AtLeast(V x, V low) {
  return hn::IfThenElse(hn::Lt(x, low), low, x);
}

template <typename V>
HWY_INLINE V AtMost(V x, V high) {
  return hn::IfThenElse(hn::Gt(x, high), high, x);
}

template <typename V>
HWY_INLINE V Within(V x, V low, V high) {
  return AtMost(AtLeast(x, low), high);
}

// The highest power's coefficient comes first.
template <typename... Lower>
HWY_INLINE Floats Polynomial(Floats x, float highest, Lower... lower) {
  Floats sum = Splat(highest);
  ((sum = hn::MulAdd(sum, x, Splat(lower))), ...);
  return sum;
}

// For x in [-87.6, 89], which give 0 and infinity.
HWY_INLINE Floats ExpInRange(Floats x) {
  // Adding this rounds to an integer n, and leaves the exponent of 2^(n - 1) in the lowest bits.
  const Floats rounder = Splat(0x1.8p23F + 126);
  const Floats rounded = hn::MulAdd(x, Splat(std::numbers::log2e_v<float>), rounder);
  const Floats n = hn::Sub(rounded, rounder);
  // In two parts of ln 2, of which the first multiplies exactly.
  const Floats rest = hn::NegMulAdd(n, Splat(0x1.7f7d1cp-20F), hn::NegMulAdd(n, Splat(0x1.62e4p-1F), x));
  const Floats twice = Polynomial(rest, 2 * 0.00138144766F, 2 * 0.00836878177F, 2 * 0.0416683927F,
                                  2 * 0.166665196F, 2 * 0.49999994F, 2.0F, 2.0F);
  return hn::Mul(twice, hn::BitCast(Tag<float>(), hn::ShiftLeft<23>(hn::BitCast(Tag<uint32_t>(), rounded))));
}

HWY_INLINE Floats Exp(Floats x) { return ExpInRange(Within(x, Splat(-87.6F), Splat(89.0F))); }

HWY_INLINE Floats OverOnePlusExp(Floats dividend, Floats exponent) {
  return hn::Div(dividend, hn::Add(Splat(1.0F), Exp(exponent)));
}

HWY_INLINE Floats Sigmoid(Floats x) { return OverOnePlusExp(Splat(1.0F), hn::Neg(x)); }

HWY_INLINE Floats Tanh(Floats x) {
  const Floats size = AtMost(hn::Abs(x), Splat(10.0F));
  const Floats square = hn::Mul(size, size);
  const Floats near_zero = hn::MulAdd(
      hn::Mul(size, square),
      Polynomial(square, -0.00628244039F, 0.0210777335F, -0.0538538508F, 0.133326009F, -0.333333194F), size);
  const Floats elsewhere =
      hn::Sub(Splat(1.0F), hn::Div(Splat(2.0F), hn::Add(ExpInRange(hn::Add(size, size)), Splat(1.0F))));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, Splat(0.55F)), near_zero, elsewhere), x);
}

// The polynomial is the logarithm of the normal distribution's tail.
HWY_INLINE Floats Gelu(Floats x) {
  const Floats size = AtMost(hn::Abs(x), Splat(5.8F));
  const Floats tail =
      ExpInRange(Polynomial(size, -9.83277232e-07F, 1.58799339e-05F, -7.66462763e-05F, -0.000216646877F,
                            0.005048241F, -0.0364882238F, -0.318266928F, -0.797889173F, -0.693147123F));
  return hn::NegMulAdd(size, tail, AtLeast(x, Splat(0.0F)));
}

// t times the polynomial is that tail over the density.
HWY_INLINE Floats GeluSlope(Floats x) {
  const Floats size = AtMost(hn::Abs(x), Splat(13.0F));
  const Floats density = hn::Mul(ExpInRange(hn::Mul(hn::Mul(size, size), Splat(-0.5F))),
                                 Splat(std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>));
  const Floats t = hn::Div(Splat(1.0F), hn::MulAdd(size, Splat(0.3F), Splat(1.0F)));
  const Floats below =
      hn::Mul(density, hn::MulSub(t,
                                  Polynomial(t, 0.090857115F, -0.400132698F, 0.527940374F, -0.144614915F,
                                             0.327697983F, 0.248754913F, 0.302963663F, 0.299847501F),
                                  size));
  return hn::IfThenElse(hn::Gt(x, Splat(0.0F)), hn::Sub(Splat(1.0F), below), below);
}

constexpr float kGeluFactor = -2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;

HWY_INLINE Floats GeluExponent(Floats x) {
  return hn::Mul(x, Polynomial(hn::Mul(x, x), 0.044715F * kGeluFactor, kGeluFactor));
}

HWY_INLINE Floats GeluTanh(Floats x) { return OverOnePlusExp(x, GeluExponent(x)); }

HWY_INLINE Floats GeluTanhSlope(Floats x) {
  const Floats gate = OverOnePlusExp(Splat(1.0F), GeluExponent(x));
  const Floats spread = hn::Mul(hn::Mul(x, gate), hn::Sub(Splat(1.0F), gate));
  return hn::NegMulAdd(spread, Polynomial(hn::Mul(x, x), 3 * 0.044715F * kGeluFactor, kGeluFactor), gate);
}

// Calls use(function), where function(vector) is a cheap activation. For any other kind it does nothing.
template <typename T, typename User>
HWY_INLINE void WithCheapActivation(const Activation& activation, const User& use) {
  using Kind = Activation::Kind;
  using V = Vector<T>;
  const Kind kind = activation.kind;
  if (kind == Kind::kRelu) return use([](V x) SCULL_INLINED { return Rectify<T>(x); });
  const V zero = Splat<T>(0);
  const V a = Splat<T>(activation.a);
  const V b = Splat<T>(activation.b);
  const V c = Splat<T>(activation.c);
  if (kind == Kind::kClamp) {
    use([=](V x) SCULL_INLINED { return Within(x, a, b); });
  } else if (kind == Kind::kLeakyRelu) {
    use([=](V x) SCULL_INLINED { return hn::IfThenElse(hn::Gt(x, zero), x, hn::Mul(x, a)); });
  } else if (kind == Kind::kHardSigmoid) {
    use([=](V x) SCULL_INLINED { return Within(hn::MulAdd(x, a, b), zero, Splat<T>(1)); });
  } else if (kind == Kind::kHardSwish) {
    // A NaN passes through the first factor.
    const V d = Splat<T>(activation.d);
    use([=](V x)
            SCULL_INLINED { return hn::MulAdd(hn::Mul(x, a), hn::Min(hn::Max(hn::Add(x, b), zero), c), d); });
  }
}

}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
