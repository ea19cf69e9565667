#include "kernels/cpu/product/paired_loops.h"

#include <algorithm>

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/product/paired_loops.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/float_functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kWidth = kLanes<float>;
constexpr int64_t kGroup = BalancedRows::kGroup;
constexpr int64_t kPitch = BalancedRows::kPitch;

HWY_INLINE Floats Load(const float* from) { return hn::LoadU(Tag<float>(), from); }
HWY_INLINE void Store(Floats values, float* to) { hn::StoreU(values, Tag<float>(), to); }
HWY_INLINE float Total(Floats terms) { return hn::GetLane(hn::SumOfLanes(Tag<float>(), terms)); }

HWY_INLINE void Scale(float* terms, int64_t depth, float factor) {
  for (int64_t k = 0; k < depth; k += kWidth) Store(hn::Mul(Load(terms + k), Splat(factor)), terms + k);
}

// Returns the row's mean square.
HWY_INLINE float ApplyScales(const float* row, const float* scales, const float* next_scales, int64_t depth,
                             float* terms, float& pairs) {
  Floats squares = Splat(0.0F);
  Floats products = squares;
  const auto add = [&](auto at, auto at_next) SCULL_INLINED {
    const Floats term = hn::Mul(at.Load(row), Load(scales + at.offset));
    Store(term, terms + at.offset);
    squares = hn::MulAdd(term, term, squares);
    products = hn::MulAdd(term, hn::Mul(at_next.Load(row + 1), Load(next_scales + at.offset)), products);
    PrefetchAhead(row + at.offset, 1024);
  };
  int64_t k = 0;
  for (; k + kWidth < depth; k += kWidth) add(WholeVector<float>{k}, WholeVector<float>{k});
  add(PartialVector<float>{k, depth - k}, PartialVector<float>{k, depth - k - 1});
  pairs = Total(products);
  return Total(squares) / static_cast<float>(depth);
}

// Halves the exponent, whose bias is 127.
HWY_INLINE float PowerOfTwoNearRoot(float square) {
  return std::bit_cast<float>(((std::bit_cast<uint32_t>(square) >> 24) + 63) << 23);
}

// Within these, no square that matters has overflowed or vanished.
constexpr float kLeastSquare = 0x1p-80F;
constexpr float kMostSquare = 0x1p80F;

void Balance(const float* const* rows, int64_t offset, const float* scales, const float* next_scales,
             BalancedRows& to) {
  const int64_t depth = to.depth;
  to.paired_depth = depth / kGroup * kGroup;
  for (int64_t i = 0; i < to.count; ++i)
    to.sizes[i] =
        ApplyScales(rows[i] + offset, scales, next_scales, depth, to.terms + i * kPitch, to.pairs[i]);
  // A loop of its own need not wait for each row's sums.
  for (int64_t i = 0; i < to.count; ++i) {
    float* terms = to.terms + i * kPitch;
    const float square = to.sizes[i];
    if (square >= kLeastSquare && square <= kMostSquare) [[likely]] {
      to.sizes[i] = PowerOfTwoNearRoot(square) / kBalancedSize;
      const float factor = 1 / to.sizes[i];
      Scale(terms, depth, factor);
      to.pairs[i] *= factor * factor;
    } else if (!std::all_of(terms, terms + depth, [](float term) { return term == 0; })) {
      to.sizes[i] = 1;
      to.paired_depth = 0;
    }
  }
}

template <int kRows, int kVectors>
class Tile {
 public:
  HWY_INLINE Tile(const PairedStrip& strip, int64_t first_row) {
    const bool is_paired = strip.left.paired_depth > 0;
    ForEachSum([&](Floats& sum, int row, int v) SCULL_INLINED {
      sum = is_paired
                ? hn::Sub(Splat(-strip.left.pairs[first_row + row]), Load(strip.column_pairs + v * kWidth))
                : Splat(0.0F);
    });
  }

  HWY_INLINE void AddPair(const float* left, const float* right) {
    Floats first[kVectors];
    Floats second[kVectors];
    SCULL_UNROLLED for (int v = 0; v < kVectors; ++v) {
      first[v] = Load(right + v * kWidth);
      second[v] = Load(right + (kVectors + v) * kWidth);
    }
    ForEachSum([&](Floats& sum, int row, int v) SCULL_INLINED {
      sum = hn::MulAdd(hn::Add(Splat(left[row * kPitch]), second[v]),
                       hn::Add(Splat(left[row * kPitch + 1]), first[v]), sum);
      KeepInOrder(sum);
    });
  }

  HWY_INLINE void AddTerm(const float* left, const float* right) {
    Floats factors[kVectors];
    SCULL_UNROLLED for (int v = 0; v < kVectors; ++v) factors[v] = Load(right + v * kWidth);
    ForEachSum([&](Floats& sum, int row, int v) SCULL_INLINED {
      sum = hn::MulAdd(Splat(left[row * kPitch]), factors[v], sum);
      KeepInOrder(sum);
    });
  }

  // `last` is the last vector of each row.
  template <typename Last>
  HWY_INLINE void Finish(const PairedStrip& strip, int64_t first_row, Last last) {
    const auto for_each = [&](const auto& visit) SCULL_INLINED {
      ForEachSum([&](Floats& sum, int row, int v) SCULL_INLINED {
        v < kVectors - 1 ? visit(sum, row, WholeVector<float>{v * kWidth}) : visit(sum, row, last);
      });
    };
    const auto add_rows = [&](const float* terms, int64_t stride) SCULL_INLINED {
      for_each([&](Floats& sum, int row, auto at)
                   SCULL_INLINED { sum = hn::Add(sum, at.Load(terms + row * stride)); });
    };
    const int64_t stride = strip.out_stride;
    float* const out = strip.out + first_row * stride;
    ForEachSum([&](Floats& sum, int row, int v) SCULL_INLINED {
      sum = hn::Mul(hn::Mul(sum, Load(strip.column_sizes + v * kWidth)),
                    Splat(strip.left.sizes[first_row + row]));
    });
    if (strip.accumulate) add_rows(out, stride);
    if (strip.epilogue.bias != nullptr) add_rows(strip.epilogue.bias, 0);
    if (strip.epilogue.residual != nullptr) add_rows(strip.epilogue.residual + first_row * stride, stride);
    WithCheapActivation<float>(strip.epilogue.activation, [&](const auto& function) SCULL_INLINED {
      ForEachSum([&](Floats& sum, int, int) SCULL_INLINED { sum = function(sum); });
    });
    for_each([&](Floats& sum, int row, auto at) SCULL_INLINED { at.Store(sum, out + row * stride); });
  }

 private:
  // The compiler would else compute all the pairs' sums first, and run out of registers.
  static HWY_INLINE void KeepInOrder([[maybe_unused]] Floats& sum) {
#if HWY_TARGET <= HWY_AVX2
    asm volatile("" : "+v"(sum.raw));
#endif
  }

  template <typename Visitor>
  HWY_INLINE void ForEachSum(const Visitor& visit) {
    SCULL_UNROLLED for (int row = 0; row < kRows; ++row) {
      SCULL_UNROLLED for (int v = 0; v < kVectors; ++v) visit(sums_[row][v], row, v);
    }
  }

  Floats sums_[kRows][kVectors];
};

// `ahead` moves on by `step` with each group of terms.
template <int kRows, int kVectors>
HWY_NOINLINE void ComputeTile(const PairedStrip& strip, int64_t row, uintptr_t ahead, int64_t step) {
  constexpr int64_t kStride = kVectors * kWidth;
  Tile<kRows, kVectors> tile(strip, row);
  const float* left = strip.left.terms + row * kPitch;
  const float* const paired_end = left + strip.left.paired_depth;
  const float* const end = left + strip.left.depth;
  const float* right = strip.right;
  // Wide results outgrow the cache between two spans.
  SCULL_UNROLLED for (int i = 0; i < kRows * kVectors; ++i)
      __builtin_prefetch(strip.out + (row + i / kVectors) * strip.out_stride + i % kVectors * kWidth, 1, 2);
  for (; left < paired_end; left += kGroup, right += kGroup * kStride, ahead += step) {
    __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);  // NOLINT(*-int-to-ptr)
    tile.AddPair(left, right);
    tile.AddTerm(left + 2, right + 2 * kStride);
  }
  for (; left < end; ++left, right += kStride) tile.AddTerm(left, right);
  constexpr int64_t kLast = kStride - kWidth;
  if (HWY_MEM_OPS_MIGHT_FAULT && strip.columns == kStride)
    return tile.Finish(strip, row, WholeVector<float>{kLast});
  tile.Finish(strip, row, PartialVector<float>{kLast, strip.columns - kLast});
}

template <int kVectors = (HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2)>
void MultiplyStrip(const PairedStrip& strip) {
  if constexpr (kVectors > 1) {
    if (strip.columns <= (kVectors - 1) * kWidth) return MultiplyStrip<kVectors - 1>(strip);
  }
  constexpr int kRows = kVectors == 4 ? 5 : kVectors == 3 ? 6 : 4;
  constexpr int64_t kCacheLine = 64;
  const int64_t rows = strip.left.count;
  const int64_t groups = strip.left.paired_depth / kGroup;
  const int64_t step = std::min(strip.prefetch.bytes / (rows / kRows * groups + 1) + 1, kCacheLine);
  auto ahead = reinterpret_cast<uintptr_t>(strip.prefetch.first);
  int64_t row = 0;
  for (; row + kRows <= rows; row += kRows, ahead += groups * step)
    ComputeTile<kRows, kVectors>(strip, row, ahead, step);
  for (; row + 2 <= rows; row += 2) ComputeTile<2, kVectors>(strip, row, ahead, 0);
  if (row < rows) ComputeTile<1, kVectors>(strip, row, ahead, 0);
}

using Scaled = PairedLoops::Scaled;

HWY_INLINE Floats WeightsAt(const Scaled& scaled, int64_t row, int64_t column) {
  const Floats weights = Load(scaled.weights.first + row * scaled.weights.stride + column);
  return hn::Mul(hn::Mul(weights, Splat(scaled.row_factors[row])), Load(scaled.column_factors + column));
}

void AddColumnSizes(const Scaled& given, float* sums) {
  const Scaled scaled = given;
  for (int64_t row = 0; row < scaled.weights.rows; ++row) {
    for (int64_t column = 0; column < scaled.weights.width; column += kWidth)
      Store(hn::Add(Load(sums + column), hn::Abs(WeightsAt(scaled, row, column))), sums + column);
  }
}

void AddRowSizes(const Scaled& given, float* sums) {
  const Scaled scaled = given;
  for (int64_t row = 0; row < scaled.weights.rows; ++row) {
    Floats sum = Splat(0.0F);
    for (int64_t column = 0; column < scaled.weights.width; column += kWidth)
      sum = hn::Add(sum, hn::Abs(WeightsAt(scaled, row, column)));
    sums[row] += Total(sum);
  }
}

int64_t CountLarger(const Scaled& scaled, float least) {
  size_t count = 0;
  for (int64_t row = 0; row < scaled.weights.rows; ++row) {
    for (int64_t column = 0; column < scaled.weights.width; column += kWidth)
      count += hn::CountTrue(Tag<float>(), hn::Gt(hn::Abs(WeightsAt(scaled, row, column)), Splat(least)));
  }
  return static_cast<int64_t>(count);
}

void StoreScaled(const Scaled& given, float* weights, float* pairs) {
  const Scaled scaled = given;
  const int64_t stride = scaled.weights.stride;
  for (int64_t row = 0; row < scaled.weights.rows; ++row) {
    for (int64_t column = 0; column < scaled.weights.width; column += kWidth) {
      float* at = weights + row * stride + column;
      Store(WeightsAt(scaled, row, column), at);
      if (row % kGroup == kGroup - 1)
        Store(hn::MulAdd(Load(at - (kGroup - 1) * stride), Load(at - (kGroup - 2) * stride),
                         Load(pairs + column)),
              pairs + column);
    }
  }
}

const PairedLoops* Loops() {
  static constexpr PairedLoops kLoops{Balance,     MultiplyStrip<>, AddColumnSizes,
                                      AddRowSizes, CountLarger,     StoreScaled};
  return &kLoops;
}

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

const PairedLoops& PairedLoops::Get() { return *SCULL_BEST_VERSION(Loops)(); }

}  // namespace scull::cpu
#endif
