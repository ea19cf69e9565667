#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace scull {

inline constexpr char kIndexOutsideLane[] = "Indices holds {}, which is outside a lane of length {}";

// A signed integer that stands for a value: ascending keys are the order asked for, and equal keys are ties.
template <typename T>
using SortKey = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;

template <typename T>
constexpr SortKey<T> kMaxKey = std::numeric_limits<SortKey<T>>::max();

template <std::floating_point T>
constexpr SortKey<T> kInfinityKey = std::bit_cast<SortKey<T>>(std::numeric_limits<T>::infinity());

// Uses no floating-point instruction, so denormals keep their order even where they are flushed to zero.
template <typename T>
constexpr SortKey<T> ToSortKey(T value, bool descending) {
  const auto bits = std::bit_cast<SortKey<T>>(value);
  if constexpr (std::floating_point<T>) {
    const SortKey<T> magnitude = bits & kMaxKey<T>;
    const SortKey<T> sign = bits >> std::numeric_limits<SortKey<T>>::digits;
    const SortKey<T> key = magnitude > kInfinityKey<T> ? kInfinityKey<T> + 1 : (magnitude ^ sign) - sign;
    return descending ? -key : key;
  } else {
    return descending ? ~bits : bits;
  }
}

}  // namespace scull
