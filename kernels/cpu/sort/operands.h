#pragma once

#include <cstdint>

namespace scull::cpu::sort {

// The fewest values worth a thread.
constexpr int64_t kGrain = 4096;

// Values to sort, and the index that goes with each. Without indices, a value's position in its row serves.
template <typename T>
struct Source {
  int64_t Index(int64_t position) const { return indices ? indices[position] : position; }

  const T* values;
  const int64_t* indices = nullptr;
};

// Where sorted values and their indices go.
template <typename T>
struct Target {
  Target operator+(int64_t offset) const { return {values + offset, indices + offset}; }

  T* values;
  int64_t* indices;
};

}  // namespace scull::cpu::sort
