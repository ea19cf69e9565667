#include "kernels/cpu/fused/fourier_transforms.h"

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/fused/fourier_transforms.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/float_functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

using fourier::kRows;
using fourier::kSide;

// Angles are in units of pi / 16.
constexpr int kQuarterTurn = 8;
constexpr int kHalfTurn = 16;

constexpr float Cos(int64_t angle) {
  constexpr std::array kCosines{1.0F,         0.980785280F, 0.923879533F, 0.831469612F, 0.707106781F,
                                0.555570233F, 0.382683432F, 0.195090322F, 0.0F};
  const int64_t folded = std::min(angle % 32, 32 - angle % 32);
  return folded <= kQuarterTurn ? kCosines[folded] : -kCosines[kHalfTurn - folded];
}

constexpr float Sin(int64_t angle) { return Cos(angle + 3 * int64_t{kQuarterTurn}); }

struct Complex {
  // The compiler's own constructors would lack the target's attribute.
  HWY_INLINE Complex() {}  // NOLINT(*-use-equals-default)
  HWY_INLINE Complex(Floats real_part, Floats imaginary_part) : real(real_part), imag(imaginary_part) {}

  Floats real;
  Floats imag;
};

// A polynomial modulo x^n - r splits into its remainders modulo x^(n/2) -+ sqrt(r), until only its values at
// the n-th roots of r are left. kAngle is that of r.
template <int kCount, int kAngle>
HWY_INLINE void Split(Complex* terms) {
  constexpr int kHalf = kCount / 2;
  constexpr int kRoot = kAngle / 2;
  SCULL_UNROLLED for (int i = 0; i < kHalf; ++i) {
    const Complex a = terms[i];
    const Complex b = terms[kHalf + i];
    if constexpr (kRoot == 0) {
      terms[i] = {hn::Add(a.real, b.real), hn::Add(a.imag, b.imag)};
      terms[kHalf + i] = {hn::Sub(a.real, b.real), hn::Sub(a.imag, b.imag)};
    } else if constexpr (kRoot == kQuarterTurn) {
      terms[i] = {hn::Sub(a.real, b.imag), hn::Add(a.imag, b.real)};
      terms[kHalf + i] = {hn::Add(a.real, b.imag), hn::Sub(a.imag, b.real)};
    } else {
      const Floats cos = Splat(Cos(kRoot));
      const Floats tan = Splat(Sin(kRoot) / Cos(kRoot));
      const Complex turned{hn::NegMulAdd(tan, b.imag, b.real), hn::MulAdd(tan, b.real, b.imag)};
      terms[i] = {hn::MulAdd(cos, turned.real, a.real), hn::MulAdd(cos, turned.imag, a.imag)};
      terms[kHalf + i] = {hn::NegMulAdd(cos, turned.real, a.real), hn::NegMulAdd(cos, turned.imag, a.imag)};
    }
  }
  if constexpr (kHalf > 1) {
    Split<kHalf, kRoot>(terms);
    Split<kHalf, kRoot + kHalfTurn>(terms + kHalf);
  }
}

// Undoes Split, but for a factor of kCount.
template <int kCount, int kAngle>
HWY_INLINE void Join(Complex* terms) {
  constexpr int kHalf = kCount / 2;
  constexpr int kRoot = kAngle / 2;
  if constexpr (kHalf > 1) {
    Join<kHalf, kRoot>(terms);
    Join<kHalf, kRoot + kHalfTurn>(terms + kHalf);
  }
  SCULL_UNROLLED for (int i = 0; i < kHalf; ++i) {
    const Complex a = terms[i];
    const Complex b = terms[kHalf + i];
    const Complex gap{hn::Sub(a.real, b.real), hn::Sub(a.imag, b.imag)};
    terms[i] = {hn::Add(a.real, b.real), hn::Add(a.imag, b.imag)};
    if constexpr (kRoot == 0) {
      terms[kHalf + i] = gap;
    } else if constexpr (kRoot == kQuarterTurn) {
      terms[kHalf + i] = {gap.imag, hn::Sub(b.real, a.real)};
    } else {
      const Floats cos = Splat(Cos(kRoot));
      const Floats sin = Splat(Sin(kRoot));
      terms[kHalf + i] = {hn::MulAdd(sin, gap.imag, hn::Mul(cos, gap.real)),
                          hn::NegMulAdd(sin, gap.real, hn::Mul(cos, gap.imag))};
    }
  }
}

// The roots of x^8 = i, in the order that Split leaves them.
constexpr std::array<int, kRows> kRowAngles{1, 17, 9, 25, 5, 21, 13, 29};

constexpr int64_t kNextLine = 64;  // The hardware does not follow so many planes.

HWY_INLINE Floats Load(const float* from) { return hn::LoadU(Tag<float>(), from); }
HWY_INLINE void Store(Floats values, float* to) { hn::StoreU(values, Tag<float>(), to); }

void InputToPoints(const float* const* pixels, int64_t first, int64_t count, Planes to) {
  ForEachVector<float>(count, [&](auto at) SCULL_INLINED {
    Complex half[kRows][kSide];
    for (int x = 0; x < kSide; ++x) {
      Complex column[kRows];  // Modulo x^8 - i, the lower half is the imaginary part.
      SCULL_UNROLLED for (int y = 0; y < kRows; ++y) column[y] = {
          at.Load(pixels[y * kSide + x] + first), at.Load(pixels[(kRows + y) * kSide + x] + first)};
      Split<kRows, kQuarterTurn>(column);
      SCULL_UNROLLED for (int y = 0; y < kRows; ++y) half[y][x] = column[y];
    }
    float* plane = to.first + at.offset;
    for (const auto& given : half) {
      Complex row[kSide];
      SCULL_UNROLLED for (int x = 0; x < kSide; ++x) row[x] = given[x];
      Split<kSide, 0>(row);
      SCULL_UNROLLED for (const Complex& point : row) {
        PrefetchAhead(plane, kNextLine);
        PrefetchAhead(plane + to.plane_stride, kNextLine);
        Store(point.real, plane);
        Store(point.imag, plane + to.plane_stride);
        plane += 2 * to.plane_stride;
      }
    }
  });
}

// The taps are reversed, as a convolution's windows are not. They also take the factor that Join leaves.
void WeightsToPoints(const fourier::Taps& given, int64_t count, int point_row, Planes to) {
  const fourier::Taps taps = given;
  std::array<float, kSide> cosines{};
  std::array<float, kSide> sines{};
  for (int64_t y = 0; y < taps.height; ++y) {
    cosines[y] = Cos(kRowAngles[point_row] * (taps.height - 1 - y)) / (kRows * kSide);
    sines[y] = Sin(kRowAngles[point_row] * (taps.height - 1 - y)) / (kRows * kSide);
  }
  const Complex zero{Splat(0.0F), Splat(0.0F)};
  // One column at a time, as all the taps at once would compete for the same sets of the cache.
  for (int64_t x = 0; x < taps.width; ++x) {
    float* column = to[taps.width - 1 - x];
    for (int64_t at = 0; at < count; at += kLanes<float>) {
      Complex sum = zero;
      const float* tap = taps.first + x * taps.stride + at;
      for (int64_t y = 0; y < taps.height; ++y, tap += taps.width * taps.stride) {
        sum = {hn::MulAdd(Splat(cosines[y]), Load(tap), sum.real),
               hn::MulAdd(Splat(sines[y]), Load(tap), sum.imag)};
      }
      Store(sum.real, column + at);
      Store(sum.imag, column + count + at);
    }
  }
  for (int64_t at = 0; at < count; at += kLanes<float>) {
    Complex row[kSide];
    SCULL_UNROLLED for (int x = 0; x < kSide; ++x) row[x] =
        x < taps.width ? Complex{Load(to[x] + at), Load(to[x] + count + at)} : zero;
    Split<kSide, 0>(row);
    float* plane = to.first + at;
    SCULL_UNROLLED for (const Complex& point : row) {
      Store(point.imag, plane);
      Store(point.real, plane + count);
      Store(hn::Neg(point.imag), plane + 2 * count);
      plane += to.plane_stride;
    }
  }
}

void PointsToOutput(Planes from, int64_t height, int64_t width, const OutputTile& given) {
  const OutputTile tile = given;
  ForEachVector<float>(tile.channels, [&](auto at) SCULL_INLINED {
    Complex half[kRows][kSide];
    const float* plane = from.first + at.offset;
    for (auto& result : half) {
      Complex row[kSide];
      SCULL_UNROLLED for (Complex& point : row) {
        point = {Load(plane), Load(plane + from.plane_stride)};
        PrefetchAhead(plane, kNextLine);
        PrefetchAhead(plane + from.plane_stride, kNextLine);
        plane += 2 * from.plane_stride;
      }
      Join<kSide, 0>(row);
      SCULL_UNROLLED for (int x = 0; x < kSide; ++x) result[x] = row[x];
    }
    const Floats bias = tile.epilogue.bias == nullptr ? Splat(0.0F) : at.Load(tile.epilogue.bias);
    // The first rows and columns have wrapped around.
    for (int64_t x = 0; x < tile.columns; ++x) {
      Complex column[kRows];
      SCULL_UNROLLED for (int y = 0; y < kRows; ++y) column[y] = half[y][width - 1 + x];
      Join<kRows, kQuarterTurn>(column);
      Floats sums[kSide];
      SCULL_UNROLLED for (int y = 0; y < kRows; ++y) {
        sums[y] = hn::Add(column[y].real, bias);
        sums[kRows + y] = hn::Add(column[y].imag, bias);
      }
      const auto for_each_row = [&](const auto& visit) SCULL_INLINED {
        for (int64_t y = 0; y < tile.rows; ++y)
          visit(sums[height - 1 + y], x * tile.pixel_stride + y * tile.row_stride);
      };
      if (const float* residual = tile.epilogue.residual)
        for_each_row([&](Floats& sum, int64_t offset)
                         SCULL_INLINED { sum = hn::Add(sum, at.Load(residual + offset)); });
      WithCheapActivation<float>(tile.epilogue.activation, [&](const auto& function) SCULL_INLINED {
        for_each_row([&](Floats& sum, int64_t) SCULL_INLINED { sum = function(sum); });
      });
      for_each_row([&](Floats& sum, int64_t offset) SCULL_INLINED { at.Store(sum, tile.first + offset); });
    }
  });
}

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

void fourier::TransformInput(const float* const* pixels, int64_t first, int64_t count, Planes to) {
  SCULL_BEST_VERSION(InputToPoints)(pixels, first, count, to);
}

void fourier::TransformWeights(const Taps& taps, int64_t count, int row, Planes to) {
  SCULL_BEST_VERSION(WeightsToPoints)(taps, count, row, to);
}

void fourier::TransformOutput(Planes from, int64_t height, int64_t width, const OutputTile& tile) {
  SCULL_BEST_VERSION(PointsToOutput)(from, height, width, tile);
}

}  // namespace scull::cpu
#endif
