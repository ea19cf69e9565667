#include "kernels/cpu/simd/activate.h"

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/activate.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/float_functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

void ActivateBlock(const Activation& activation, const RowBlock<float> x, float* out) {
  const auto map = [=](const auto& function) HWY_ATTR {
    for (int64_t row = 0, start = 0; row < x.rows; ++row, start += x.stride) {
      ForEachVector<float>(
          x.width, [&](auto at) SCULL_INLINED { at.Store(function(at.Load(x.first + start)), out + start); });
    }
  };
  const Floats negated_a = Splat(-activation.a);
  switch (activation.kind) {
    using enum Activation::Kind;
    case kNone: return x.first == out ? void() : map([](Floats v) HWY_ATTR { return v; });
    case kSigmoid: return map([](Floats v) HWY_ATTR { return Sigmoid(v); });
    case kSwish: return map([=](Floats v) HWY_ATTR { return OverOnePlusExp(v, hn::Mul(v, negated_a)); });
    case kTanh: return map([](Floats v) HWY_ATTR { return Tanh(v); });
    case kGelu: return map([](Floats v) HWY_ATTR { return Gelu(v); });
    case kGeluTanh: return map([](Floats v) HWY_ATTR { return GeluTanh(v); });
    case kExp: return map([](Floats v) HWY_ATTR { return Exp(v); });
    default: return WithCheapActivation<float>(activation, map);
  }
}

void TimesSlope(const Activation& activation, const float* x, const float* grads, int64_t count, float* out) {
  const auto map = [=](const auto& slope) HWY_ATTR {
    ForEachVector<float>(count, [&](auto at) SCULL_INLINED {
      PrefetchAhead(grads + at.offset);
      at.Store(hn::Mul(at.Load(grads), slope(at.Load(x))), out);
    });
  };
  const Floats zero = Splat(0.0F);
  const Floats one = Splat(1.0F);
  const Floats a = Splat(activation.a);
  const Floats b = Splat(activation.b);
  const Floats c = Splat(activation.c);
  switch (activation.kind) {
    using enum Activation::Kind;
    case kRelu: return map([=](Floats v) HWY_ATTR { return hn::IfThenElseZero(hn::Gt(v, zero), one); });
    case kClamp:
      return map([=](Floats v)
                     HWY_ATTR { return hn::IfThenElseZero(hn::And(hn::Gt(v, a), hn::Lt(v, b)), one); });
    case kHardSwish:
      return map([=](Floats v) HWY_ATTR {
        const Floats gate = hn::Add(v, b);
        return hn::IfThenZeroElse(hn::Le(gate, zero),
                                  hn::Mul(hn::IfThenElse(hn::Lt(gate, c), hn::Add(gate, v), c), a));
      });
    case kSwish:
      return map([=](Floats v) HWY_ATTR {
        const Floats scaled = hn::Mul(v, a);
        const Floats gate = Sigmoid(scaled);
        return hn::Mul(gate, hn::MulAdd(scaled, hn::Sub(one, gate), one));
      });
    case kGelu: return map([](Floats v) HWY_ATTR { return GeluSlope(v); });
    default: return map([](Floats v) HWY_ATTR { return GeluTanhSlope(v); });
  }
}

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

void Activate(const Activation& activation, const RowBlock<float>& x, float* out) {
  SCULL_BEST_VERSION(ActivateBlock)(activation, x, out);
}

void MultiplyBySlope(const Activation& activation, const float* x, const float* grads, int64_t count,
                     float* out) {
  SCULL_BEST_VERSION(TimesSlope)(activation, x, grads, count, out);
}

}  // namespace scull::cpu
#endif
