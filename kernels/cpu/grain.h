#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

// Handing work to another thread costs a few microseconds, and moves its data to another core's cache.
// These give the `grain` for ParallelFor below which that is a loss.
namespace scull::cpu {

// Within a factor of two, as a division would be much of what a tiny op costs.
inline int64_t RoughQuotient(int64_t total, int64_t each) {
  return total >> std::bit_width<uint64_t>(each / 2);
}

inline int64_t GrainForBytes(int64_t bytes_per_item) {
  constexpr int64_t kLeastBytes = 64 << 10;
  return RoughQuotient(kLeastBytes, bytes_per_item) + 1;
}

inline int64_t GrainForMultiplies(int64_t multiplies_per_item) {
  constexpr int64_t kLeastMultiplies = 128 << 10;
  return RoughQuotient(kLeastMultiplies, multiplies_per_item) + 1;
}

inline int64_t DivideRoundingUp(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

}  // namespace scull::cpu
