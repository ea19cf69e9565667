#include "kernels/cpu/simd/normalize.h"

#include <cmath>

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/normalize.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

// The mean of term(at) over `count` elements. Sums move to a double before they grow long enough to drift.
template <typename Term>
HWY_INLINE double Average(int64_t count, const Term& term) {
  constexpr int kChains = 4;  // Hides the latency of an addition.
  constexpr int64_t kStep = kChains * kLanes<float>;
  double total = 0;
  for (int64_t done = 0; done < count;) {
    const int64_t end = std::min(done + 64 * kStep, count);
    Vector<float> sums[kChains] = {Splat(0.0F), Splat(0.0F), Splat(0.0F), Splat(0.0F)};
    for (; done + kStep <= end; done += kStep) {
      SCULL_UNROLLED
      for (int chain = 0; chain < kChains; ++chain)
        sums[chain] = hn::Add(sums[chain], term(WholeVector<float>{done + chain * kLanes<float>}));
    }
    Vector<float> sum = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
    ForEachVector<float>(end - done, [&](auto at) HWY_ATTR {
      at.offset += done;
      sum = hn::Add(sum, at.Keep(term(at), Splat(0.0F)));
    });
    total += hn::GetLane(hn::SumOfLanes(Tag<float>(), sum));
    done = end;
  }
  return total * (1 / static_cast<double>(count));
}

void Normalize(const NormalizedRows<float> rows, int64_t begin, int64_t end) {
  for (int64_t row = begin; row < end; ++row) {
    const float* x = rows.x + row * rows.width;
    float* y = rows.y + row * rows.width;
    const auto mean = static_cast<float>(Average(rows.width, [=](auto at) HWY_ATTR { return at.Load(x); }));
    const double variance = Average(rows.width, [=](auto at) HWY_ATTR {
      const Vector<float> deviation = hn::Sub(at.Load(x), Splat(mean));
      return hn::Mul(deviation, deviation);
    });
    const float gain = 1 / std::sqrt(static_cast<float>(variance + rows.epsilon));
    ForEachVector<float>(rows.width, [=](auto at) HWY_ATTR {
      PrefetchAhead(x + at.offset, rows.width * int64_t{sizeof(float)});
      Vector<float> values = hn::Mul(hn::Sub(at.Load(x), Splat(mean)), Splat(gain));
      if (rows.scale != nullptr) values = hn::Mul(values, at.Load(rows.scale));
      if (rows.bias != nullptr) values = hn::Add(values, at.Load(rows.bias));
      at.Store(values, y);
    });
    if (rows.means != nullptr) rows.means[row] = mean;
    if (rows.variances != nullptr) rows.variances[row] = static_cast<float>(variance);
  }
}

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

void NormalizeRows(const NormalizedRows<float>& rows, int64_t begin, int64_t end) {
  SCULL_BEST_VERSION(Normalize)(rows, begin, end);
}

}  // namespace scull::cpu
#endif
