#include "kernels/cpu/simd/channel_norms.h"

#include <algorithm>

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/channel_norms.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

// Calls body(at, first offset, end) for a few rows at a time, which share their channels' values in
// registers.
template <typename Body>
HWY_INLINE void ForEachStrip(const RowBlock<float>& x, const Body& body) {
  constexpr int64_t kRows = 8;
  for (int64_t row = 0; row < x.rows; row += kRows) {
    const int64_t end = std::min(row + kRows, x.rows) * x.stride;
    ForEachVector<float>(x.width, [&](auto at) SCULL_INLINED { body(at, row * x.stride, end); });
  }
}

// In bytes: the next strip, or further if rows are short.
int64_t Lead(const RowBlock<float>& x) { return std::max<int64_t>(32 * x.stride, 4096); }

void Moments(const RowBlock<float> x, const float* centre, const float* factors, float* sums,
             float* products) {
  std::fill_n(sums, x.width, 0.0F);
  std::fill_n(products, x.width, 0.0F);
  ForEachStrip(x, [&](auto at, int64_t begin, int64_t end) SCULL_INLINED {
    const Vector<float> middle = at.Load(centre);
    Vector<float> sum = Splat(0.0F);
    Vector<float> product = sum;
    for (int64_t row = begin; row < end; row += x.stride) {
      PrefetchAhead(x.first + row + at.offset, Lead(x));
      const Vector<float> deviation = hn::Sub(at.Load(x.first + row), middle);
      const Vector<float> factor = factors == nullptr ? deviation : at.Load(factors + row);
      sum = hn::Add(sum, factor);
      product = hn::MulAdd(factor, deviation, product);
    }
    at.Store(hn::Add(at.Load(sums), sum), sums);
    at.Store(hn::Add(at.Load(products), product), products);
  });
}

void Map(const RowBlock<float> x, const ChannelMap map, const float* other, float* out) {
  ForEachStrip(x, [&](auto at, int64_t begin, int64_t end) SCULL_INLINED {
    const Vector<float> centre = at.Load(map.centre);
    const Vector<float> gain = at.Load(map.gain);
    const Vector<float> shift = at.Load(map.shift);
    const Vector<float> other_gain = other == nullptr ? shift : at.Load(map.other_gain);
    for (int64_t row = begin; row < end; row += x.stride) {
      PrefetchAhead(x.first + row + at.offset, Lead(x));
      PrefetchAhead(out + row + at.offset, Lead(x));
      const Vector<float> own = hn::MulAdd(hn::Sub(at.Load(x.first + row), centre), gain, shift);
      at.Store(other == nullptr ? own : hn::MulAdd(at.Load(other + row), other_gain, own), out + row);
    }
  });
}

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

void SumMoments(const RowBlock<float>& x, const float* centre, const float* factors, float* sums,
                float* products) {
  SCULL_BEST_VERSION(Moments)(x, centre, factors, sums, products);
}

void MapChannels(const RowBlock<float>& x, const ChannelMap& map, const float* other, float* out) {
  SCULL_BEST_VERSION(Map)(x, map, other, out);
}

}  // namespace scull::cpu
#endif
