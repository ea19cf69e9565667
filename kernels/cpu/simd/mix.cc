#include "kernels/cpu/simd/mix.h"

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/mix.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

void MixRows(const std::array<const float*, 3>& rows, const MixFactors& factors, int64_t width, float* out) {
  const float* x = rows[0];
  const float* y = rows[1];
  const float* z = rows[2];
  const Vector<float> a = Splat(factors[0]);
  const Vector<float> b = Splat(factors[1]);
  const Vector<float> c = Splat(factors[2]);
  ForEachVector<float>(width, [&](auto at) SCULL_INLINED {
    PrefetchAhead(x + at.offset);
    PrefetchAhead(y + at.offset);
    PrefetchAhead(out + at.offset);
    at.Store(hn::MulAdd(c, at.Load(z), hn::MulAdd(b, at.Load(y), hn::Mul(a, at.Load(x)))), out);
  });
}

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

Mix ChooseMix() { return SCULL_BEST_VERSION(MixRows); }

}  // namespace scull::cpu
#endif
