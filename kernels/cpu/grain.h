#pragma once

#include <algorithm>
#include <cstdint>

// Handing work to another thread costs a few microseconds, and moves its data to another core's cache.
// These give the `grain` for ParallelFor below which that is a loss.
namespace scull::cpu {

inline int64_t GrainForBytes(int64_t bytes_per_item) {
  constexpr int64_t kLeastBytes = 64 << 10;
  return kLeastBytes / std::max<int64_t>(bytes_per_item, 1) + 1;
}

inline int64_t GrainForMultiplies(int64_t multiplies_per_item) {
  constexpr int64_t kLeastMultiplies = 192 << 10;
  return kLeastMultiplies / std::max<int64_t>(multiplies_per_item, 1) + 1;
}

inline int64_t DivideRoundingUp(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

}  // namespace scull::cpu
