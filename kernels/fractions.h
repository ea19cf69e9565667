#pragma once

#include "framework/split_mix.h"

// Random numbers that follow from their index, so that every device and thread count draws the same.
namespace scull {

// In (0, 1).
constexpr double FractionAt(uint64_t seed, uint64_t index) {
  return (static_cast<double>(static_cast<int64_t>(SplitMix(seed, index) >> 12)) + 0.5) * 0x1p-52;
}

// For an element that needs any number of them.
class Fractions {
 public:
  constexpr Fractions(uint64_t seed, uint64_t element) : seed_(SplitMix(seed, element)) {}

  constexpr double Next() { return FractionAt(seed_, taken_++); }

 private:
  uint64_t seed_;
  uint64_t taken_ = 0;
};

}  // namespace scull
