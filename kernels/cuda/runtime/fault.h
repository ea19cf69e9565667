#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace scull::cuda {

// A kernel cannot throw. It leaves this on the device, and the host looks at it when it next waits.
struct FaultRecord {
  unsigned long long claimed;
  const char* pattern;  // On the host.
  size_t step;
  int64_t values[4];
};

struct FaultSite {
  // Of several reports, one stands. It comes from the earliest kernel that made any.
  __device__ void Report(int64_t a, int64_t b, int64_t c = 0, int64_t d = 0) const {
    if (atomicCAS(&record->claimed, 0ULL, 1ULL) == 0) *record = {1, pattern, step, {a, b, c, d}};
  }

  FaultRecord* record;
  const char* pattern;
  size_t step;
};

}  // namespace scull::cuda
