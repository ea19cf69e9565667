#include "kernels/cpu/simd/peak.h"

#include <utility>

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/peak.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

// One dependent chain of multiply-adds for each of kChain, all in registers.
template <size_t... kChain>
int64_t RunChains(int64_t steps, std::index_sequence<kChain...> /*chains*/) {
  volatile float opaque = 0.5F;  // Keeps the compiler from working out the result, or dropping it.
  const Vector<float> half = Splat<float>(opaque);
  std::array values{Splat<float>(opaque + kChain)...};
  for (int64_t step = 0; step < steps; ++step)
    ((values[kChain] = hn::MulAdd(values[kChain], half, half)), ...);
  Vector<float> total = half;
  ((total = hn::Add(total, values[kChain])), ...);
  opaque = hn::GetLane(total);
  return 2 * steps * static_cast<int64_t>(sizeof...(kChain)) * kLanes<float>;
}

// Twelve chains hide the latency of two FMA units, and still fit in sixteen registers.
int64_t RunTwelveChains(int64_t steps) { return RunChains(steps, std::make_index_sequence<12>()); }

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

int64_t RunAtPeak(int64_t steps) { return SCULL_BEST_VERSION(RunTwelveChains)(steps); }

}  // namespace scull::cpu
#endif
