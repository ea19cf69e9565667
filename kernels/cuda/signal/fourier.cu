#include "kernels/cuda/signal/fourier.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

namespace scull::cuda {
namespace {

using Bin = Complex<double>;

// A pass takes that many steps for each element.
constexpr int64_t kLargestRadix = 31;

// The factor that the next pass takes, or 0 if all are large.
int64_t ChooseRadix(int64_t length) {
  if (length % 4 == 0) return 4;
  for (int64_t radix = 2; radix <= kLargestRadix; ++radix) {
    if (length % radix == 0) return radix;
  }
  return 0;
}

bool HasLargeFactor(int64_t length) {
  while (const int64_t radix = ChooseRadix(length)) length /= radix;
  return length > 1;
}

// exp(-2 pi i part / whole)
__device__ Bin RootOfUnity(int64_t part, int64_t whole) {
  const double angle = -2 * std::numbers::pi * static_cast<double>(part) / static_cast<double>(whole);
  return {std::cos(angle), std::sin(angle)};
}

// Stockham's method: each pass joins `radix` short spectra into a longer one, and none reorders anything.
Bin* TransformByFactors(Stream& stream, Bin* from, int64_t count, int64_t length) {
  Bin* to = stream.Scratch<Bin>(count * length);
  Bin* roots = stream.Scratch<Bin>(length);
  ForEach(stream, length, [=] __device__(int64_t i) { roots[i] = RootOfUnity(i, length); });
  for (int64_t done = 1; done < length; std::swap(from, to)) {
    const int64_t radix = ChooseRadix(length / done);
    const Divisor shorter(done);
    done *= radix;
    const Divisor longer(done);
    const Divisor spectra(length / done);
    ForEach(stream, count * length, [=] __device__(int64_t i) {
      const int64_t bin = i % longer;
      const Bin* terms =
          from + i / longer / spectra * length + i / longer % spectra * shorter.value() + bin % shorter;
      Bin sum = terms[0];
      for (int64_t term = 1; term < radix; ++term)
        sum += terms[term * spectra.value() * shorter.value()] * roots[term * bin % longer * spectra.value()];
      to[i] = sum;
    });
  }
  return from;
}

// Bluestein's method, which convolves with a chirp at a length that is a power of two.
Bin* TransformByChirp(Stream& stream, Bin* rows, int64_t count, int64_t length) {
  const auto padded = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length - 1));
  const Divisor by_length(length);
  const Divisor by_padded(padded);
  Bin* chirp = stream.Scratch<Bin>(length);
  ForEach(stream, length,
          [=] __device__(int64_t i) { chirp[i] = RootOfUnity(i * i % (2 * length), 2 * length); });

  // One further row is the filter.
  Bin* signals = stream.Scratch<Bin>((count + 1) * padded);
  ForEach(stream, (count + 1) * padded, [=] __device__(int64_t i) {
    const int64_t row = i / by_padded;
    const int64_t at = row < count ? i % by_padded : std::min(i % by_padded, padded - i % by_padded);
    signals[i] = at >= length ? Bin() : row < count ? rows[row * length + at] * chirp[at] : conj(chirp[at]);
  });
  Bin* spectra = TransformByFactors(stream, signals, count + 1, padded);
  ForEach(stream, count * padded,
          [=] __device__(int64_t i) { spectra[i] *= spectra[count * padded + i % by_padded]; });

  // The inverse transform is the forward one, read backwards.
  const Bin* reversed = TransformByFactors(stream, spectra, count, padded);
  ForEach(stream, count * length, [=] __device__(int64_t i) {
    const int64_t bin = i % by_length;
    rows[i] = reversed[i / by_length * padded + (padded - bin) % by_padded] * chirp[bin] /
              static_cast<double>(padded);
  });
  return rows;
}

}  // namespace

Bin* TransformRows(Stream& stream, Bin* rows, int64_t count, int64_t length) {
  return (HasLargeFactor(length) ? TransformByChirp : TransformByFactors)(stream, rows, count, length);
}

}  // namespace scull::cuda
