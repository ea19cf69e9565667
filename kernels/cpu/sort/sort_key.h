#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace scull::cpu::sort {

// A signed integer that stands for a value: ascending keys are the order asked for, and equal keys are ties.
template <typename T>
using Key = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;

template <typename T>
using UnsignedKey = std::make_unsigned_t<Key<T>>;

template <typename T>
constexpr Key<T> kMaxKey = std::numeric_limits<Key<T>>::max();

template <std::floating_point T>
constexpr Key<T> kInfinityKey = std::bit_cast<Key<T>>(std::numeric_limits<T>::infinity());

// Uses no floating-point instruction, so denormals keep their order even where they are flushed to zero.
template <typename T>
Key<T> ToKey(T value, bool descending) {
  const Key<T> bits = std::bit_cast<Key<T>>(value);
  if constexpr (std::floating_point<T>) {
    const Key<T> magnitude = bits & kMaxKey<T>;
    const Key<T> sign = bits >> std::numeric_limits<Key<T>>::digits;
    const Key<T> key = magnitude > kInfinityKey<T> ? kInfinityKey<T> + 1 : (magnitude ^ sign) - sign;
    return descending ? -key : key;
  } else {
    return descending ? ~bits : bits;
  }
}

// Where a set of keys lies.
template <typename T>
struct KeyRange {
  Key<T> low = kMaxKey<T>;
  Key<T> high = -kMaxKey<T> - 1;
  // No key but 0 lies in [-gap, gap]. Floats of both signs leave most of their range empty in this way, as
  // they seldom use the tiny exponents. Integers do not track it.
  Key<T> gap = std::floating_point<T> ? kMaxKey<T> : 0;

  void Include(Key<T> key) {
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
  static constexpr Key<T> kMargin =
      std::floating_point<T> ? std::bit_cast<Key<T>>(std::numeric_limits<T>::min()) : 0;

  DigitScale(const KeyRange<T>& range, int digit_bits)
      : gap(std::max<Key<T>>(range.gap - kMargin, 0)), origin(CloseGap(range.low)) {
    const int key_bits = static_cast<int>(std::bit_width(CloseGap(range.high) - origin));
    shift = std::max(key_bits - digit_bits, 0);
  }

  UnsignedKey<T> CloseGap(Key<T> key) const { return key - std::clamp(key, -gap, gap); }
  uint32_t Digit(Key<T> key) const { return static_cast<uint32_t>((CloseGap(key) - origin) >> shift); }

  // Whether only equal keys share a digit.
  bool exact() const { return shift == 0; }

  Key<T> gap;
  UnsignedKey<T> origin;
  int shift;
};

}  // namespace scull::cpu::sort
