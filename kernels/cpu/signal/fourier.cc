#include "kernels/cpu/signal/fourier.h"

#include <bit>
#include <numbers>
#include <unsupported/Eigen/FFT>

namespace scull::cpu {
namespace {

// The library takes n * p steps for a prime factor p.
bool HasLargeFactor(int64_t length) {
  constexpr int64_t kLargestFactor = 31;
  for (int64_t factor = 2; factor <= kLargestFactor; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

}  // namespace

struct FourierTransform::Library : Eigen::FFT<double> {};

FourierTransform::FourierTransform(CpuContext& cpu, int64_t length)
    : length_(length), library_(std::make_unique<Library>()) {
  if (!HasLargeFactor(length)) return;
  padded_ = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length - 1));
  chirp_ = cpu.Scratch<Complex>(length);
  filter_ = cpu.Scratch<Complex>(padded_);
  work_ = cpu.Scratch<Complex>(2 * padded_);
  std::fill_n(work_, padded_, Complex());
  for (int64_t i = 0; i < length; ++i) {
    // Whole turns are dropped in integers, where that is exact.
    const auto half_turns = static_cast<double>(i * i % (2 * length)) / static_cast<double>(length);
    chirp_[i] = std::polar(1.0, -std::numbers::pi * half_turns);
    work_[i] = work_[(padded_ - i) % padded_] = std::conj(chirp_[i]);
  }
  library_->fwd(filter_, work_, padded_);
}

FourierTransform::~FourierTransform() = default;

template <typename T>
void FourierTransform::Transform(const T* signal, Complex* spectrum) {
  if (length_ == 1) return void(*spectrum = *signal);  // The library fails on this.
  if (padded_ == 0) return library_->fwd(spectrum, signal, length_);
  Complex* product = work_ + padded_;
  std::transform(signal, signal + length_, chirp_, work_, std::multiplies());
  std::fill(work_ + length_, work_ + padded_, Complex());
  library_->fwd(product, work_, padded_);
  std::transform(product, product + padded_, filter_, product, std::multiplies());
  library_->inv(work_, product, padded_);
  std::transform(work_, work_ + length_, chirp_, spectrum, std::multiplies());
}

void FourierTransform::Apply(const Complex* signal, Complex* spectrum) { Transform(signal, spectrum); }
void FourierTransform::Apply(const double* signal, Complex* spectrum) { Transform(signal, spectrum); }

}  // namespace scull::cpu
