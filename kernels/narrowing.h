#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

namespace scull {

// As cast does it.
template <typename To, typename Wide>
constexpr To Narrow(Wide value) {
  if constexpr (std::is_floating_point_v<Wide> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    // What does not fit becomes the lowest number, as x86 makes it for Paddle.
    using Whole = std::conditional_t<sizeof(To) == 8, int64_t, int32_t>;
    constexpr Whole kLowest = std::numeric_limits<Whole>::min();
    constexpr auto kLimit = -static_cast<Wide>(kLowest);
    return static_cast<To>(value > -kLimit && value < kLimit ? static_cast<Whole>(value) : kLowest);
  } else {
    return static_cast<To>(value);
  }
}

// A bound of clip, which an integer takes as near as it can.
template <typename T>
T Bound(double value) {
  if constexpr (std::is_integral_v<T>) {
    if (value <= static_cast<double>(std::numeric_limits<T>::min())) return std::numeric_limits<T>::min();
    if (value >= static_cast<double>(std::numeric_limits<T>::max())) return std::numeric_limits<T>::max();
  }
  return static_cast<T>(value);
}

}  // namespace scull
