#pragma once

#include <cfenv>

namespace scull::cpu {

// While this lives, its thread computes with zero in place of any denormal number.
class FlushedDenormals {
 public:
  FlushedDenormals() {
    fegetmode(&saved_);
    femode_t flushing = saved_;
#if defined(__x86_64__)
    flushing.__mxcsr |= 0x8040;  // Flush to zero, and denormals are zero.
#elif defined(__aarch64__)
    flushing |= 1U << 24;
#endif
    fesetmode(&flushing);
  }
  FlushedDenormals(const FlushedDenormals&) = delete;
  FlushedDenormals& operator=(const FlushedDenormals&) = delete;
  ~FlushedDenormals() { fesetmode(&saved_); }

 private:
  femode_t saved_;
};

}  // namespace scull::cpu
