#pragma once

#include <cstdint>
#include <type_traits>

namespace scull {

// How many of a mask's `width` positions lie below `length`, which may be a fraction or NaN.
template <typename T>
constexpr int64_t CountOnes(T length, int64_t width) {
  if (!(length > 0)) return 0;
  if constexpr (std::is_floating_point_v<T>) {
    if (length >= static_cast<double>(width)) return width;
    const auto whole = static_cast<int64_t>(length);
    return static_cast<T>(whole) < length ? whole + 1 : whole;
  } else {
    return length < width ? length : width;
  }
}

}  // namespace scull
