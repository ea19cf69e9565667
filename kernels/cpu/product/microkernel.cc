#include "kernels/cpu/product/microkernel.h"

#include <tuple>

#include "kernels/cpu/simd/instruction_sets.h"
#include "kernels/cpu/simd/matrices.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/product/microkernel.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

// A tile's sums take three quarters of the vector registers.
constexpr int kSumRegisters = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 24 : 12;
constexpr int kPanelVectors = kSumRegisters / 6;
constexpr int kMostRows = 12;  // Each row's pointer needs a register too.

template <typename T, typename At, int kRows>
HWY_INLINE void Finish(const Epilogue<T>& epilogue, At at, Vector<T> (&sums)[kRows]) {
  if (epilogue.bias != nullptr) {
    const Vector<T> bias = at.Load(epilogue.bias);
    SCULL_UNROLLED for (Vector<T>& sum : sums) sum = hn::Add(sum, bias);
  }
  if (epilogue.relu) {
    SCULL_UNROLLED for (Vector<T>& sum : sums) sum = Rectify<T>(sum);
  }
}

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

  HWY_INLINE void Store(const Strip<T>& strip, int64_t first_row) const {
    constexpr int64_t kLast = (kVectors - 1) * kLanes<T>;
    SCULL_UNROLLED for (int v = 0; v < kVectors - 1; ++v)
        StoreColumn(strip, first_row, v, WholeVector<T>{v * kLanes<T>});
    if (const int64_t lanes = strip.columns - kLast; lanes == kLanes<T>) {
      StoreColumn(strip, first_row, kVectors - 1, WholeVector<T>{kLast});
    } else {
      StoreColumn(strip, first_row, kVectors - 1, PartialVector<T>{kLast, lanes});
    }
  }

 private:
  template <typename At>
  HWY_INLINE void StoreColumn(const Strip<T>& strip, int64_t first_row, int v, At at) const {
    const int64_t stride = strip.out_stride;
    T* const out = strip.out + first_row * stride;
    Vector<T> sums[kRows];
    SCULL_UNROLLED for (int row = 0; row < kRows; ++row) sums[row] = sums_[row][v];
    if (strip.accumulate) {
      SCULL_UNROLLED for (int row = 0; row < kRows; ++row) sums[row] =
          hn::Add(at.Load(out + row * stride), sums[row]);
    }
    Finish(strip.epilogue, at, sums);
    SCULL_UNROLLED for (int row = 0; row < kRows; ++row) at.Store(sums[row], out + row * stride);
  }

  Vector<T> sums_[kRows][kVectors];
};

template <typename T, bool kTransposed, int kRows, int kVectors>
HWY_NOINLINE void ComputeTile(const Strip<T>& strip, int64_t first_row) {
  Tile<T, kRows, kVectors> tile;
  const T* right = strip.right;
  const int64_t right_stride = strip.right_stride;
  const int64_t depth = strip.depth;
  if constexpr (kTransposed) {
    const int64_t offset = strip.left_offset + first_row;
    HWY_UNROLL(2)
    for (int64_t k = 0; k < depth; ++k, right += right_stride) {
      const T* left = strip.left[k] + offset;
      tile.Add([left](int row) HWY_ATTR { return left[row]; }, right);
    }
  } else {
    for (int64_t tap = 0; tap < strip.taps; ++tap) {
      const T* left[kRows];
      SCULL_UNROLLED for (int row = 0; row < kRows; ++row) {
        left[row] = strip.left[tap * strip.left_pitch + first_row + row] + strip.left_offset + depth;
      }
      // Counting up to zero frees the register that a limit would take.
      HWY_UNROLL(2)
      for (int64_t k = -depth; k != 0; ++k, right += right_stride) {
        tile.Add([&left, k](int row) HWY_ATTR { return left[row][k]; }, right);
      }
    }
  }
  tile.Store(strip, first_row);
}

// Full tiles first, then ever lower ones for the rows that remain.
template <typename T, bool kTransposed, int kVectors,
          int kRows = std::min(kSumRegisters / kVectors, kMostRows)>
HWY_INLINE void ComputeRows(const Strip<T>& strip, int64_t row = 0) {
  static_assert(kRowUnit % kRows == 0);
  for (; row + kRows <= strip.rows; row += kRows) ComputeTile<T, kTransposed, kRows, kVectors>(strip, row);
  if constexpr (kRows > 1) ComputeRows<T, kTransposed, kVectors, (kRows + 1) / 2>(strip, row);
}

template <typename T, bool kTransposed, int kVectors = kPanelVectors>
void ComputeStrip(const Strip<T>& strip) {
  if (strip.columns > (kVectors - 1) * kLanes<T>) return ComputeRows<T, kTransposed, kVectors>(strip);
  if constexpr (kVectors > 1) ComputeStrip<T, kTransposed, kVectors - 1>(strip);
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
      Finish(strip.epilogue, at, sums);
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
