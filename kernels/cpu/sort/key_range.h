#pragma once

#include <algorithm>
#include <bit>

#include "kernels/sort_key.h"

namespace scull::cpu::sort {

template <typename T>
using UnsignedKey = std::make_unsigned_t<SortKey<T>>;

// Where a set of keys lies.
template <typename T>
struct KeyRange {
  SortKey<T> low = kMaxKey<T>;
  SortKey<T> high = -kMaxKey<T> - 1;
  // No key but 0 lies in [-gap, gap]. Floats of both signs leave most of their range empty in this way, as
  // they seldom use the tiny exponents. Integers do not track it.
  SortKey<T> gap = std::floating_point<T> ? kMaxKey<T> : 0;

  void Include(SortKey<T> key) {
    low = std::min(low, key);
    high = std::max(high, key);
    if (std::floating_point<T> && key != 0) gap = std::min(gap, key < 0 ? ~key : key - 1);
  }

  void Include(const KeyRange& other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
    gap = std::min(gap, other.gap);
  }
};

// Maps the keys of a range, in order, to digits of a few bits. Keys that are close may share a digit.
template <typename T>
struct DigitScale {
  // One exponent's worth of the gap stays open, lest zero share a digit with its neighbours.
  static constexpr SortKey<T> kMargin =
      std::floating_point<T> ? std::bit_cast<SortKey<T>>(std::numeric_limits<T>::min()) : 0;

  DigitScale(const KeyRange<T>& range, int digit_bits)
      : gap(std::max<SortKey<T>>(range.gap - kMargin, 0)), origin(CloseGap(range.low)) {
    const int key_bits = static_cast<int>(std::bit_width(CloseGap(range.high) - origin));
    shift = std::max(key_bits - digit_bits, 0);
  }

  UnsignedKey<T> CloseGap(SortKey<T> key) const { return key - std::clamp(key, -gap, gap); }
  uint32_t Digit(SortKey<T> key) const { return static_cast<uint32_t>((CloseGap(key) - origin) >> shift); }

  // Whether only equal keys share a digit.
  bool exact() const { return shift == 0; }

  SortKey<T> gap;
  UnsignedKey<T> origin;
  int shift;
};

}  // namespace scull::cpu::sort
