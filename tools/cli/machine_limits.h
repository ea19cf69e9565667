#pragma once

namespace scull::cli {

struct MachineLimits {
  double gflops;    // Of float32 multiply-adds in registers.
  double gb_per_s;  // Read plus written, by a copy that overflows the caches.
};

// For that many threads together. It takes about a tenth of a second.
MachineLimits MeasureMachineLimits(int threads);

}  // namespace scull::cli
