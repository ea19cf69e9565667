#pragma once

#include <cstdint>

namespace scull {

inline constexpr uint64_t kSplitMixStep = 0x9e3779b97f4a7c15;

// Number `index` of the random stream SplitMix64 that starts at `seed`.
constexpr uint64_t SplitMix(uint64_t seed, uint64_t index) {
  uint64_t mixed = seed + (index + 1) * kSplitMixStep;
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
  return mixed ^ (mixed >> 31);
}

}  // namespace scull
