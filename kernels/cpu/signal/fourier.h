#pragma once

#include <complex>
#include <cstdint>
#include <memory>

#include "scull/cpu_context.h"

namespace scull::cpu {

// The forward discrete Fourier transform of one length, unscaled, in O(n log n) whatever its factors. It
// serves one thread, and lives on that thread's scratch memory.
class FourierTransform {
 public:
  using Complex = std::complex<double>;

  FourierTransform(CpuContext& cpu, int64_t length);
  ~FourierTransform();

  // These write the whole spectrum, which must not overlap the signal.
  void Apply(const Complex* signal, Complex* spectrum);
  void Apply(const double* signal, Complex* spectrum);

 private:
  struct Library;

  template <typename T>
  void Transform(const T* signal, Complex* spectrum);

  int64_t length_;
  std::unique_ptr<Library> library_;
  // For Bluestein's method, which convolves at a length that is a power of two. Otherwise 0.
  int64_t padded_ = 0;
  Complex* chirp_ = nullptr;
  Complex* filter_ = nullptr;
  Complex* work_ = nullptr;
};

}  // namespace scull::cpu
