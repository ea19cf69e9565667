#include "kernels/cpu/simd/activate.h"

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/activate.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/float_functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

void ActivateArray(const Activation& activation, const float* x, int64_t count, float* out) {
  const auto map = [=](const auto& function) HWY_ATTR {
    ForEachVector<float>(count, [=](auto at) HWY_ATTR { at.Store(function(at.Load(x)), out); });
  };
  const Floats negated_a = Splat(-activation.a);
  switch (activation.kind) {
    using enum Activation::Kind;
    case kNone: return x == out ? void() : map([](Floats v) HWY_ATTR { return v; });
    case kSigmoid: return map([](Floats v) HWY_ATTR { return Sigmoid(v); });
    case kSwish: return map([=](Floats v) HWY_ATTR { return OverOnePlusExp(v, hn::Mul(v, negated_a)); });
    case kTanh: return map([](Floats v) HWY_ATTR { return Tanh(v); });
    case kGelu: return map([](Floats v) HWY_ATTR { return Gelu(v); });
    case kGeluTanh: return map([](Floats v) HWY_ATTR { return GeluTanh(v); });
    case kExp: return map([](Floats v) HWY_ATTR { return Exp(v); });
    default: return WithCheapActivation<float>(activation, map);
  }
}

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

void Activate(const Activation& activation, const float* x, int64_t count, float* out) {
  SCULL_BEST_VERSION(ActivateArray)(activation, x, count, out);
}

}  // namespace scull::cpu
#endif
