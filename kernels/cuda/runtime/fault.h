#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <type_traits>

namespace scull::cuda {

struct FaultValue {
  template <typename T>
  static constexpr FaultValue Of(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      return {0, value, true};
    } else {
      return {static_cast<int64_t>(value), 0, false};
    }
  }

  int64_t whole;
  double real;
  bool is_real;
};

// A kernel cannot throw. It writes this into pinned memory, where the host finds it after its next wait
// without a copy.
struct FaultRecord {
  const char* pattern;  // Null while there is no fault.
  size_t step;
  FaultValue values[4];
};

struct FaultSite {
  // Of several reports, one stands. It comes from the earliest kernel that made any.
  template <typename... Values>
  __device__ void Report(Values... values) const {
    if (atomicCAS(claim, 0U, 1U) == 0) *record = {pattern, step, {FaultValue::Of(values)...}};
  }

  unsigned* claim;  // On the device, as millions of threads may try for it.
  FaultRecord* record;
  const char* pattern;
  size_t step;
};

}  // namespace scull::cuda
