#include "kernels/cpu/simd/column_products.h"

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/column_products.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

void AddProducts(const RowBlock<float>& block, const float* y, float* sums) {
  const RowBlock<float> x = block;
  ForEachVector<float>(x.width, [&](auto at) SCULL_INLINED {
    const auto add = [&](int64_t row, Vector<float> sum) SCULL_INLINED {
      return hn::MulAdd(at.Load(x.first + row * x.stride), at.Load(y + row * x.width), sum);
    };
    // Two chains hide half of an addition's latency.
    Vector<float> even = Splat(0.0F);
    Vector<float> odd = even;
    int64_t row = 0;
    for (; row + 2 <= x.rows; row += 2) {
      even = add(row, even);
      odd = add(row + 1, odd);
    }
    if (row < x.rows) even = add(row, even);
    at.Store(hn::Add(at.Load(sums), hn::Add(even, odd)), sums);
  });
}

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

AddColumnProducts ChooseColumnProducts() { return SCULL_BEST_VERSION(AddProducts); }

}  // namespace scull::cpu
#endif
