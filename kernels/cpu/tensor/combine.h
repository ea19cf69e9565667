#pragma once

#include "kernels/wrapping.h"
#include "operators/tensor/indexing.h"

namespace scull::cpu {

// Takes `count` further terms into as many totals. A mean is a sum until the caller divides it. NaN wins a
// comparison.
template <typename T>
void Combine(Combination combination, const T* terms, int64_t count, T* totals) {
  const auto apply = [&](auto function) { std::transform(totals, totals + count, terms, totals, function); };
  switch (combination) {
    case Combination::kLast: return apply([](T /*total*/, T term) { return term; });
    case Combination::kSum:
    case Combination::kMean:
    case Combination::kFlooredMean: return apply([](T total, T term) { return WrappingAdd(total, term); });
    case Combination::kProduct: return apply([](T total, T term) { return WrappingMultiply(total, term); });
    case Combination::kLargest:
      return apply([](T total, T term) { return term > total || term != term ? term : total; });
    case Combination::kSmallest:
      return apply([](T total, T term) { return term < total || term != term ? term : total; });
  }
}

}  // namespace scull::cpu
