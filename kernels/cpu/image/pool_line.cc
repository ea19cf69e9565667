#include "kernels/cpu/image/pool_line.h"

#include <limits>

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/image/pool_line.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

// Folds the window of kCount vectors side by side, whose chains are independent.
template <bool kIsMax, int kCount, typename At>
HWY_INLINE void PoolWindow(const PoolLine& line, const Side& columns, At at, float* out) {
  Vector<float> results[kCount];
  SCULL_UNROLLED for (auto& result : results) result =
      Splat(kIsMax ? std::numeric_limits<float>::lowest() : 0);
  for (int64_t y = line.rows.begin; y < line.rows.end; ++y) {
    for (int64_t x = columns.begin; x < columns.end; ++x) {
      const float* pixel = line.image + (y * line.width + x) * line.channels;
      SCULL_UNROLLED for (int i = 0; i < kCount; ++i) {
        const Vector<float> next = at.Load(pixel + i * kLanes<float>);
        results[i] =
            kIsMax ? hn::IfThenElse(hn::Gt(results[i], next), results[i], next) : hn::Add(results[i], next);
      }
    }
  }
  const Vector<float> factor = Splat(1 / static_cast<float>(line.rows.divisor * columns.divisor));
  SCULL_UNROLLED for (int i = 0; i < kCount; ++i)
      at.Store(kIsMax ? results[i] : hn::Mul(results[i], factor), out + i * kLanes<float>);
}

template <bool kIsMax>
HWY_INLINE void Pool(const PoolLine line) {
  constexpr int kChains = 4;
  float* out = line.out;
  for (const Side& columns : line.columns) {
    int64_t done = 0;
    for (; done + kChains * kLanes<float> <= line.channels; done += kChains * kLanes<float>)
      PoolWindow<kIsMax, kChains>(line, columns, WholeVector<float>{done}, out);
    ForEachVector<float>(line.channels - done, [&](auto at) SCULL_INLINED {
      at.offset += done;
      PoolWindow<kIsMax, 1>(line, columns, at, out);
    });
    out += line.channels;
  }
}

void Maxima(const PoolLine& line) { Pool<true>(line); }
void Averages(const PoolLine& line) { Pool<false>(line); }

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

void PoolLine::TakeMaxima() const { SCULL_BEST_VERSION(Maxima)(*this); }

void PoolLine::TakeAverages() const { SCULL_BEST_VERSION(Averages)(*this); }

}  // namespace scull::cpu
#endif
