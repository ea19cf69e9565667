#pragma once

#include <cstdint>
#include <type_traits>

// Integers wrap around, as they do in Paddle, without the undefined behaviour of signed overflow.
namespace scull {

template <typename T>
using WrappingType = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

template <typename T>
constexpr T WrappingAdd(T a, T b) {
  return static_cast<T>(static_cast<WrappingType<T>>(a) + static_cast<WrappingType<T>>(b));
}

template <typename T>
constexpr T WrappingMultiply(T a, T b) {
  return static_cast<T>(static_cast<WrappingType<T>>(a) * static_cast<WrappingType<T>>(b));
}

}  // namespace scull
