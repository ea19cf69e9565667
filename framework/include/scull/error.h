#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>

namespace scull {

// The one exception that the library throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Receives what the library has to say about input that is odd but usable.
using WarningHandler = std::function<void(const std::string& message)>;

namespace internal {

std::string FloatToString(double value);
std::string Substitute(std::string_view pattern, std::initializer_list<std::string> values);

template <typename T>
std::string Describe(const T& value) {
  if constexpr (std::integral<T>) {
    return std::to_string(value);
  } else if constexpr (std::floating_point<T>) {
    return FloatToString(value);
  } else if constexpr (std::constructible_from<std::string, const T&>) {
    return std::string(value);
  } else {
    return ToString(value);
  }
}

}  // namespace internal

// Replaces each "{}" with the next value: a number, a string, or anything that has a ToString overload.
template <typename... Values>
std::string Format(std::string_view pattern, const Values&... values) {
  return internal::Substitute(pattern, {internal::Describe(values)...});
}

template <typename... Values>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(std::string_view pattern, const Values&... values) {
  throw Error(Format(pattern, values...));
}

}  // namespace scull

// Throws Error unless the condition holds. The message is only built on failure.
#define SCULL_CHECK(condition, ...) ((condition) ? void() : ::scull::Fail(__VA_ARGS__))
