#include "kernels/cpu/product/microkernel.h"

#include <bit>
#include <tuple>

#include "kernels/cpu/product/finish.h"
#include "kernels/cpu/simd/instruction_sets.h"
#include "kernels/cpu/simd/matrices.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/product/microkernel.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/float_functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

// A tile's sums take three quarters of the vector registers.
constexpr int kSumRegisters = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 24 : 12;
constexpr int kPanelVectors = kSumRegisters / 6;
constexpr int kMostRows = 12;  // Each row's pointer needs a register too.

constexpr int FullHeight(int vectors) { return std::min(kSumRegisters / vectors, kMostRows); }

// Higher tiles have no registers to spare, and with fewer sums the instructions would cost time.
template <int kRows, int kVectors>
constexpr bool kPrefetches = kMostRows > kRows&& std::min(kSumRegisters, 16) <= kRows* kVectors;

template <typename T, int kRows, int kVectors>
class Tile {
 public:
  HWY_INLINE Tile() {
    SCULL_UNROLLED for (auto& row : sums_) { SCULL_UNROLLED for (auto& sum : row) sum = Splat(T{0}); }
  }

  // Adds the outer product of a column of the left operand, given as left(row), and a row of the right.
  template <typename Column>
  HWY_INLINE void Add(const Column& left, const T* right) {
    Vector<T> factors[kVectors];
    SCULL_UNROLLED for (int v = 0; v < kVectors; ++v) factors[v] = hn::LoadU(Tag<T>(), right + v * kLanes<T>);
    SCULL_UNROLLED for (int row = 0; row < kRows; ++row) {
      const Vector<T> scale = Splat(left(row));
      SCULL_UNROLLED for (int v = 0; v < kVectors; ++v) sums_[row][v] =
          hn::MulAdd(scale, factors[v], sums_[row][v]);
    }
  }

  // `last` is the last vector of each row.
  template <bool kFinishes, typename Last>
  HWY_INLINE void Store(const Strip<T>& strip, int64_t first_row, Last last) {
    const int64_t stride = strip.out_stride;
    T* const out = strip.out + first_row * stride;
    if (strip.accumulate) AddRows(out, stride, last);
    if constexpr (kFinishes) {
      const Epilogue<T>& epilogue = strip.epilogue;
      if (epilogue.bias != nullptr) AddRows(epilogue.bias, 0, last);
      if (epilogue.residual != nullptr) AddRows(epilogue.residual + first_row * stride, stride, last);
      WithCheapActivation<T>(epilogue.activation, [&](const auto& function) SCULL_INLINED {
        ForEachSum(last, [&](Vector<T>& sum, int, auto) SCULL_INLINED { sum = function(sum); });
      });
    }
    ForEachSum(last,
               [&](Vector<T>& sum, int row, auto at) SCULL_INLINED { at.Store(sum, out + row * stride); });
  }

 private:
  template <typename Last, typename Visitor>
  HWY_INLINE void ForEachSum(Last last, const Visitor& visit) {
    SCULL_UNROLLED for (int row = 0; row < kRows; ++row) {
      SCULL_UNROLLED for (int v = 0; v < kVectors - 1; ++v)
          visit(sums_[row][v], row, WholeVector<T>{v * kLanes<T>});
      visit(sums_[row][kVectors - 1], row, last);
    }
  }

  template <typename Last>
  HWY_INLINE void AddRows(const T* terms, int64_t stride, Last last) {
    ForEachSum(last, [&](Vector<T>& sum, int row, auto at)
                         SCULL_INLINED { sum = hn::Add(sum, at.Load(terms + row * stride)); });
  }

  Vector<T> sums_[kRows][kVectors];
};

// Only the tiles that do most of the work have an epilogue of their own. The others leave it to FinishRows.
template <typename T, bool kTransposed, int kRows, int kVectors>
HWY_INLINE bool FinishesInRegisters(const Strip<T>& strip) {
  return std::is_same_v<T, float> && !kTransposed && kRows == FullHeight(kVectors) &&
         (!HWY_MEM_OPS_MIGHT_FAULT || strip.columns == kVectors * kLanes<T>);
}

template <typename T, bool kTransposed, int kRows, int kVectors>
HWY_INLINE void StoreTile(Tile<T, kRows, kVectors>& tile, const Strip<T>& strip, int64_t row) {
  constexpr bool kFinishes = std::is_same_v<T, float> && !kTransposed && kRows == FullHeight(kVectors);
  constexpr int64_t kLast = (kVectors - 1) * kLanes<T>;
  const PartialVector<T> last{kLast, strip.columns - kLast};
  if constexpr (!HWY_MEM_OPS_MIGHT_FAULT) {
    tile.template Store<kFinishes>(strip, row, last);
  } else if (last.lanes == kLanes<T>) {
    tile.template Store<kFinishes>(strip, row, WholeVector<T>{kLast});
  } else {
    tile.template Store<false>(strip, row, last);
  }
}

template <typename T, int kRows, int kVectors>
HWY_INLINE void AddTransposedTerms(Tile<T, kRows, kVectors>& tile, const Strip<T>& strip, int64_t first_row) {
  const T* right = strip.right;
  const int64_t right_stride = strip.right_stride;
  const int64_t depth = strip.depth;
  const int64_t offset = strip.left_offset + first_row;
  HWY_UNROLL(2)
  for (int64_t k = 0; k < depth; ++k, right += right_stride) {
    const T* left = strip.left[k] + offset;
    tile.Add([left](int row) HWY_ATTR { return left[row]; }, right);
  }
}

// `ahead` moves on by `step` with each term.
template <typename T, int kRows, int kVectors>
HWY_INLINE void AddTerms(Tile<T, kRows, kVectors>& tile, const Strip<T>& strip, int64_t first_row,
                         uintptr_t ahead, int64_t step) {
  const T* right = strip.right;
  const int64_t right_stride = strip.right_stride;
  const int64_t depth = strip.depth;
  for (int64_t tap = 0; tap < strip.taps; ++tap) {
    const T* left[kRows];
    SCULL_UNROLLED for (int row = 0; row < kRows; ++row) {
      left[row] = strip.left[tap * strip.left_pitch + first_row + row] + strip.left_offset + depth;
    }
    const auto add_term = [&](int64_t k) SCULL_INLINED {
      tile.Add([&left, k](int row) HWY_ATTR { return left[row][k]; }, right);
      if constexpr (kPrefetches<kRows, kVectors> && kSumRegisters > 12) {
        SCULL_UNROLLED for (int v = 0; v < kVectors; ++v) PrefetchAhead(right + v * kLanes<T>);
      }
      right += right_stride;
    };
    // Counting up to zero frees the register that a limit would take.
    int64_t k = -depth;
    if constexpr (kPrefetches<kRows, kVectors>) {
      for (; k < -1; k += 2, ahead += 2 * step) {
        __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);  // NOLINT(*-int-to-ptr)
        add_term(k);
        __builtin_prefetch(reinterpret_cast<const void*>(ahead + step), 0, 2);  // NOLINT(*-int-to-ptr)
        add_term(k + 1);
      }
    }
    for (; k != 0; ++k) add_term(k);
  }
}

// A call for each tile keeps the compiler from hoisting the epilogue's constants into the sums' registers.
template <typename T, bool kTransposed, int kRows, int kVectors>
HWY_NOINLINE void ComputeTile(const Strip<T>& strip, int64_t row, uintptr_t ahead, int64_t step) {
  Tile<T, kRows, kVectors> tile;
  if constexpr (kTransposed) {
    AddTransposedTerms(tile, strip, row);
  } else {
    AddTerms(tile, strip, row, ahead, step);
  }
  StoreTile<T, kTransposed>(tile, strip, row);
}

// Full tiles first, then ever lower ones for the rows that remain. Returns the end of the first kind.
template <typename T, bool kTransposed, int kVectors, int kRows>
HWY_INLINE int64_t ComputeRows(const Strip<T>& strip, int64_t row) {
  static_assert(kRowUnit % kRows == 0);
  auto ahead = reinterpret_cast<uintptr_t>(strip.right);
  int64_t step = 0;
  const int64_t terms = strip.taps * strip.depth;
  if (kPrefetches<kRows, kVectors> && strip.prefetch.bytes > 0 && row == 0 && strip.rows >= kRows) {
    constexpr float kCacheLine = 64;
    const int64_t steps = std::max<int64_t>(strip.rows / kRows * terms, 1);
    ahead = reinterpret_cast<uintptr_t>(strip.prefetch.first);
    step = static_cast<int64_t>(
        std::min(static_cast<float>(strip.prefetch.bytes) / static_cast<float>(steps) + 1, kCacheLine));
  }
  for (; row + kRows <= strip.rows; row += kRows, ahead += terms * step)
    ComputeTile<T, kTransposed, kRows, kVectors>(strip, row, ahead, step);
  if constexpr (kRows > 1)
    ComputeRows<T, kTransposed, kVectors, std::bit_floor<unsigned>(kRows - 1)>(strip, row);
  return row;
}

template <typename T>
HWY_INLINE void FinishRows(const Strip<T>& strip, int64_t first, int64_t end, const Epilogue<T>& epilogue) {
  if (first == end || epilogue.empty()) return;
  const int64_t offset = first * strip.out_stride;
  Finish(RowBlock<T>{strip.out + offset, end - first, strip.columns, strip.out_stride},
         epilogue.At(0, offset), strip.out + offset);
}

template <typename T, bool kTransposed, int kVectors = kPanelVectors>
void ComputeStrip(const Strip<T>& strip) {
  if constexpr (kVectors > 1) {
    if (strip.columns <= (kVectors - 1) * kLanes<T>) return ComputeStrip<T, kTransposed, kVectors - 1>(strip);
  }
  constexpr int kRows = FullHeight(kVectors);
  const int64_t in_full_tiles = ComputeRows<T, kTransposed, kVectors, kRows>(strip, 0);
  const int64_t finished = FinishesInRegisters<T, kTransposed, kRows, kVectors>(strip) ? in_full_tiles : 0;
  if (!strip.epilogue.activation.is_cheap())
    FinishRows(strip, 0, finished, {.activation = strip.epilogue.activation});
  FinishRows(strip, finished, strip.rows, strip.epilogue);
}

template <typename T, int kRows>
HWY_INLINE void SumTapsOfRows(const Strip<T> strip, int64_t row) {
  for (; row + kRows <= strip.rows; row += kRows) {
    ForEachVector<T>(strip.columns, [&](auto at) HWY_ATTR {
      Vector<T> sums[kRows];
      const T* const* pieces = strip.left + row;
      SCULL_UNROLLED for (int i = 0; i < kRows; ++i) sums[i] = at.Load(pieces[i]);
      for (int64_t tap = 1; tap < strip.taps; ++tap) {
        pieces += strip.left_pitch;
        SCULL_UNROLLED for (int i = 0; i < kRows; ++i) sums[i] = hn::Add(sums[i], at.Load(pieces[i]));
      }
      if (strip.epilogue.bias != nullptr) {
        const Vector<T> bias = at.Load(strip.epilogue.bias);
        SCULL_UNROLLED for (Vector<T>& sum : sums) sum = hn::Add(sum, bias);
      }
      if (strip.epilogue.activation.kind == Activation::Kind::kRelu) {
        SCULL_UNROLLED for (Vector<T>& sum : sums) sum = Rectify<T>(sum);
      }
      SCULL_UNROLLED for (int i = 0; i < kRows; ++i)
          at.Store(sums[i], strip.out + (row + i) * strip.out_stride);
    });
  }
  if constexpr (kRows > 1) SumTapsOfRows<T, 1>(strip, row);
}

template <typename T>
void SumTapsOfStrip(const Strip<T>& strip) {
  SumTapsOfRows<T, 8>(strip, 0);
}

template <typename T>
void Pack(const T* from, int64_t row_stride, int64_t column_stride, int64_t rows, int64_t columns, T* to) {
  const int64_t width = (columns + kLanes<T> - 1) / kLanes<T> * kLanes<T>;
  if (column_stride != 1) {
    for (int64_t row = 1; row <= rows; ++row) hn::StoreU(Splat(T{0}), Tag<T>(), to + row * width - kLanes<T>);
    return Matrices<T>::Get().copy({from, rows, columns, row_stride, column_stride}, to, width);
  }
  for (int64_t row = 0; row < rows; ++row, from += row_stride, to += width)
    ForEachVector<T>(columns, [=](auto at) HWY_ATTR { hn::StoreU(at.Load(from), Tag<T>(), to + at.offset); });
}

template <typename... Types>
constexpr std::tuple<Microkernel<Types>...> kTables{
    Microkernel<Types>{kLanes<Types>, kPanelVectors, ComputeStrip<Types, false>, ComputeStrip<Types, true>,
                       SumTapsOfStrip<Types>, Pack<Types>}...};

const auto* MicrokernelTables() { return &kTables<float, double>; }

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

template <typename T>
const Microkernel<T>& Microkernel<T>::Get() {
  return std::get<Microkernel<T>>(*SCULL_BEST_VERSION(MicrokernelTables)());
}

template struct Microkernel<float>;
template struct Microkernel<double>;

}  // namespace scull::cpu
#endif
