#pragma once

#include <array>
#include <cmath>
#include <cstdint>

namespace scull::cpu {

// Elements that share their statistics: `count` runs of `length`, which start `stride` apart.
struct Runs {
  int64_t length;
  int64_t count = 1;
  int64_t stride = 0;
};

template <typename T, typename Term>
double Average(const T* x, const Runs& runs, const Term& term) {
  std::array<double, 4> chains{};  // They hide the latency of an addition.
  for (int64_t run = 0; run < runs.count; ++run) {
    const T* values = x + run * runs.stride;
    int64_t i = 0;
    for (; i + std::ssize(chains) <= runs.length; i += std::ssize(chains)) {
      for (int chain = 0; chain < std::ssize(chains); ++chain) chains[chain] += term(values[i + chain]);
    }
    for (; i < runs.length; ++i) chains[0] += term(values[i]);
  }
  return ((chains[0] + chains[1]) + (chains[2] + chains[3])) / static_cast<double>(runs.count * runs.length);
}

template <typename T>
struct Statistics {
  [[gnu::noinline]] Statistics(const T* x, const Runs& runs, double epsilon)
      : mean(static_cast<T>(Average(x, runs, [](double value) { return value; }))),
        variance(static_cast<T>(
            Average(x, runs, [this](double value) { return (value - mean) * (value - mean); }))),
        inverse_deviation(static_cast<T>(1 / std::sqrt(variance + epsilon))) {}

  T Normalized(T value) const { return (value - mean) * inverse_deviation; }

  T mean;
  T variance;
  T inverse_deviation;
};

template <typename T>
T EntryOr(const T* values, int64_t index, T absent) {
  return values != nullptr ? values[index] : absent;
}

}  // namespace scull::cpu
