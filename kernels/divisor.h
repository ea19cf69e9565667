#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace scull {

// A GPU has no instruction that divides integers. The host turns a divisor into a multiplier and a shift,
// which are exact for every dividend that is not negative.
class Divisor {
 public:
  constexpr Divisor() = default;
  // 0 counts as 1: it is the size of a tensor that no thread visits.
  explicit constexpr Divisor(int64_t value)
      : value_(std::max<int64_t>(value, 1)),
        shift_(std::bit_width(static_cast<uint64_t>(value_ - 1))),
        multiplier_(static_cast<uint64_t>((__uint128_t{1} << (63 + shift_)) / value_) + 1) {}

  constexpr int64_t value() const { return value_; }

  friend constexpr int64_t operator/(int64_t dividend, const Divisor& by) {
    const auto high = static_cast<uint64_t>(__uint128_t{by.multiplier_} * (uint64_t{2} * dividend) >> 64);
    return static_cast<int64_t>(high >> by.shift_);
  }
  friend constexpr int64_t operator%(int64_t dividend, const Divisor& by) {
    return dividend - dividend / by * by.value_;
  }

 private:
  int64_t value_ = 1;
  int shift_ = 0;
  uint64_t multiplier_ = (uint64_t{1} << 63) + 1;
};

}  // namespace scull
