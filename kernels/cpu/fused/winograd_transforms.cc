#include "kernels/cpu/fused/winograd_transforms.h"

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/fused/winograd_transforms.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/float_functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

using winograd::kOutputSide;
using winograd::kSide;

// The points are 0, a, -a, b, -b and infinity. These lose less precision than the usual 1 and 2.
constexpr float kA = 0.625F;
constexpr float kB = 1.5F;
constexpr float kA2 = kA * kA;
constexpr float kB2 = kB * kB;

// sum + factor * x
HWY_INLINE Floats Plus(Floats sum, float factor, Floats x) { return hn::MulAdd(Splat(factor), x, sum); }

// Each function of one axis calls emit(index, result).
template <typename Emit>
HWY_INLINE void InputAlongAxis(const Floats (&d)[kSide], const Emit& emit) {
  emit(0, Plus(Plus(d[4], -(kA2 + kB2), d[2]), kA2 * kB2, d[0]));
  const auto pair = [&](int index, float point, float other_squared) SCULL_INLINED {
    const Floats even = Plus(d[4], -other_squared, d[2]);
    const Floats odd = Plus(d[3], -other_squared, d[1]);
    emit(index, Plus(even, point, odd));
    emit(index + 1, Plus(even, -point, odd));
  };
  pair(1, kA, kB2);
  pair(3, kB, kA2);
  emit(5, Plus(Plus(d[5], -(kA2 + kB2), d[3]), kA2 * kB2, d[1]));
}

// The weights are a polynomial's coefficients.
template <typename Emit>
HWY_INLINE void WeightsAlongAxis(const Floats (&g)[3], const Emit& emit) {
  emit(0, g[0]);
  const auto pair = [&](int index, float point) SCULL_INLINED {
    const Floats even = Plus(g[0], point * point, g[2]);
    emit(index, Plus(even, point, g[1]));
    emit(index + 1, Plus(even, -point, g[1]));
  };
  pair(1, kA);
  pair(3, kB);
  emit(5, g[2]);
}

// It divides by Lagrange's denominators too, which the weights would otherwise have to in every run.
template <typename Emit>
HWY_INLINE void OutputAlongAxis(const Floats (&m)[kSide], const Emit& emit) {
  constexpr float kOverA = 1 / (2 * kA2 * (kA2 - kB2));
  constexpr float kOverB = 1 / (2 * kB2 * (kB2 - kA2));
  const Floats sum_a = hn::Mul(hn::Add(m[1], m[2]), Splat(kOverA));
  const Floats gap_a = hn::Mul(hn::Sub(m[1], m[2]), Splat(kOverA * kA));
  const Floats sum_b = hn::Add(m[3], m[4]);
  const Floats gap_b = hn::Sub(m[3], m[4]);
  emit(0, Plus(Plus(sum_a, kOverB, sum_b), 1 / (kA2 * kB2), m[0]));
  emit(1, Plus(gap_a, kOverB * kB, gap_b));
  emit(2, Plus(hn::Mul(sum_a, Splat(kA2)), kOverB * kB2, sum_b));
  emit(3, Plus(Plus(m[5], kA2, gap_a), kOverB * kB * kB2, gap_b));
}

// Every window holds one of the four pixels in the middle, and so has at least the least of their energies.
bool InputToPoints(const InputTile& given, Planes to) {
  const InputTile tile = given;
  Floats energy = Splat(0.0F);
  Floats middle[2][2] = {{energy, energy}, {energy, energy}};
  ForEachVector<float>(tile.channels, [&](auto at) SCULL_INLINED {
    const Floats gain = at.Load(tile.gains);
    Floats half[kSide][kSide];
    SCULL_UNROLLED for (int x = 0; x < kSide; ++x) {
      Floats column[kSide];
      SCULL_UNROLLED for (int y = 0; y < kSide; ++y) column[y] = at.Load(tile.pixels[y * kSide + x]);
      Floats squares = hn::Mul(column[0], column[0]);
      SCULL_UNROLLED for (int y = 1; y < kSide; ++y) squares = hn::MulAdd(column[y], column[y], squares);
      energy = hn::MulAdd(squares, gain, energy);
      if (x == 2 || x == 3) {
        SCULL_UNROLLED for (int y = 2; y < 4; ++y) middle[y - 2][x - 2] =
            hn::MulAdd(hn::Mul(column[y], column[y]), gain, middle[y - 2][x - 2]);
      }
      InputAlongAxis(column, [&](int y, Floats value) SCULL_INLINED { half[y][x] = value; });
    }
    float* point = to.first + at.offset;
    for (const auto& row : half) {
      InputAlongAxis(row, [&](int, Floats value) SCULL_INLINED {
        hn::StoreU(value, Tag<float>(), point);
        point += to.plane_stride;
      });
    }
  });
  const auto sum = [](Floats terms) SCULL_INLINED { return hn::SumOfLanes(Tag<float>(), terms); };
  const Floats least =
      hn::Min(hn::Min(sum(middle[0][0]), sum(middle[0][1])), hn::Min(sum(middle[1][0]), sum(middle[1][1])));
  return IsInRange(hn::GetLane(sum(energy)), hn::GetLane(least));
}

void WeightsToPoints(const float* first_tap, int64_t tap_stride, int64_t count, int point_row, Planes to) {
  const float point = std::array{0.0F, kA, -kA, kB, -kB, 0.0F}[point_row];
  const bool is_one_row = point_row == 0 || point_row == kSide - 1;
  if (point_row == kSide - 1) first_tap += 6 * tap_stride;
  for (int64_t at = 0; at < count; at += kLanes<float>) {
    const auto tap = [&](int index) SCULL_INLINED {
      return hn::LoadU(Tag<float>(), first_tap + index * tap_stride + at);
    };
    Floats row[3];
    SCULL_UNROLLED for (int x = 0; x < 3; ++x) row[x] =
        is_one_row ? tap(x) : Plus(Plus(tap(x), point * point, tap(6 + x)), point, tap(3 + x));
    WeightsAlongAxis(row, [&](int x, Floats value) SCULL_INLINED {
      hn::StoreU(value, Tag<float>(), to.first + x * to.plane_stride + at);
    });
  }
}

void PointsToOutput(Planes from, const OutputTile& given) {
  const OutputTile tile = given;
  ForEachVector<float>(tile.channels, [&](auto at) SCULL_INLINED {
    Floats half[kOutputSide][kSide];
    for (int x = 0; x < kSide; ++x) {
      Floats column[kSide];
      SCULL_UNROLLED for (int y = 0; y < kSide; ++y) column[y] =
          hn::LoadU(Tag<float>(), from.first + (y * kSide + x) * from.plane_stride + at.offset);
      OutputAlongAxis(column, [&](int y, Floats value) SCULL_INLINED { half[y][x] = value; });
    }
    const Floats bias = tile.epilogue.bias == nullptr ? Splat(0.0F) : at.Load(tile.epilogue.bias);
    for (int64_t y = 0; y < tile.rows; ++y) {
      const auto offset = [&](int x) { return y * tile.row_stride + x * tile.pixel_stride; };
      Floats row[kOutputSide];
      OutputAlongAxis(half[y], [&](int x, Floats value) SCULL_INLINED {
        row[x] = hn::Add(value, bias);
        if (tile.epilogue.residual != nullptr && x < tile.columns)
          row[x] = hn::Add(row[x], at.Load(tile.epilogue.residual + offset(x)));
      });
      WithCheapActivation<float>(tile.epilogue.activation, [&](const auto& function) SCULL_INLINED {
        SCULL_UNROLLED for (Floats& value : row) value = function(value);
      });
      SCULL_UNROLLED for (int x = 0; x < kOutputSide; ++x) {
        if (x < tile.columns) at.Store(row[x], tile.first + offset(x));
      }
    }
  });
}

// The gradient is a polynomial's coefficients. Lagrange's denominators are left to the other end.
template <typename Emit>
HWY_INLINE void GradAlongAxis(const Floats (&y)[kOutputSide], const Emit& emit) {
  emit(0, y[0]);
  const auto pair = [&](int index, float point) SCULL_INLINED {
    const Floats even = Plus(y[0], point * point, y[2]);
    const Floats odd = Plus(y[1], point * point, y[3]);
    emit(index, Plus(even, point, odd));
    emit(index + 1, Plus(even, -point, odd));
  };
  pair(1, kA);
  pair(3, kB);
  emit(5, y[3]);
}

void GradToPoints(const OutputTile& tile, Planes to) {
  for (int64_t at = 0; at < tile.channels; at += kLanes<float>) {
    Floats half[kSide][kOutputSide];
    for (int x = 0; x < kOutputSide; ++x) {
      Floats column[kOutputSide];
      SCULL_UNROLLED for (int y = 0; y < kOutputSide; ++y) column[y] =
          y < tile.rows && x < tile.columns
              ? hn::LoadU(Tag<float>(), tile.first + y * tile.row_stride + x * tile.pixel_stride + at)
              : Splat(0.0F);
      GradAlongAxis(column, [&](int y, Floats value) SCULL_INLINED { half[y][x] = value; });
    }
    for (int y = 0; y < kSide; ++y)
      GradAlongAxis(half[y], [&](int x, Floats value)
                                 SCULL_INLINED { hn::StoreU(value, Tag<float>(), to[y * kSide + x] + at); });
  }
}

// As OutputAlongAxis, for three results.
template <typename Emit>
HWY_INLINE void WeightGradAlongAxis(const Floats (&m)[kSide], const Emit& emit) {
  OutputAlongAxis(m, [&](int index, Floats value) SCULL_INLINED {
    if (index < 3) emit(index, index == 2 ? hn::Add(value, m[5]) : value);
  });
}

void PointsToWeightGrads(Planes from, int64_t count, Planes taps) {
  for (int64_t at = 0; at < count; at += kLanes<float>) {
    Floats half[3][kSide];
    for (int x = 0; x < kSide; ++x) {
      Floats column[kSide];
      SCULL_UNROLLED for (int y = 0; y < kSide; ++y) column[y] =
          hn::LoadU(Tag<float>(), from[y * kSide + x] + at);
      WeightGradAlongAxis(column, [&](int y, Floats value) SCULL_INLINED { half[y][x] = value; });
    }
    for (int y = 0; y < 3; ++y) {
      WeightGradAlongAxis(half[y], [&](int x, Floats value) SCULL_INLINED {
        float* sums = taps[y * 3 + x] + at;
        hn::StoreU(hn::Add(hn::LoadU(Tag<float>(), sums), value), Tag<float>(), sums);
      });
    }
  }
}

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

bool winograd::TransformInput(const InputTile& tile, Planes to) {
  return SCULL_BEST_VERSION(InputToPoints)(tile, to);
}

void winograd::TransformWeights(const float* first_tap, int64_t tap_stride, int64_t count, int point_row,
                                Planes to) {
  SCULL_BEST_VERSION(WeightsToPoints)(first_tap, tap_stride, count, point_row, to);
}

void winograd::TransformOutput(Planes from, const OutputTile& tile) {
  SCULL_BEST_VERSION(PointsToOutput)(from, tile);
}

void winograd::TransformOutputGrad(const OutputTile& tile, Planes to) {
  SCULL_BEST_VERSION(GradToPoints)(tile, to);
}

void winograd::AddWeightGrads(Planes from, int64_t count, Planes taps) {
  SCULL_BEST_VERSION(PointsToWeightGrads)(from, count, taps);
}

}  // namespace scull::cpu
#endif
