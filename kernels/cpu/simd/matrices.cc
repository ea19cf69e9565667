#include "kernels/cpu/simd/matrices.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/matrices.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

// Each round deals the even elements to the upper rows, and the odd ones to the lower.
template <typename T, int kSide>
HWY_INLINE void TransposeTile(const T* from, int64_t from_stride, T* to, int64_t to_stride) {
  const hn::CappedTag<T, kSide> tag;
  hn::Vec<decltype(tag)> rows[kSide];
  SCULL_UNROLLED for (int i = 0; i < kSide; ++i) rows[i] = hn::LoadU(tag, from + i * from_stride);
  if constexpr (kSide > 1) {
    constexpr int kRounds = std::countr_zero<unsigned>(kSide);
    SCULL_UNROLLED for (int round = 0; round < kRounds; ++round) {
      hn::Vec<decltype(tag)> dealt[kSide];
      SCULL_UNROLLED for (int i = 0; i < kSide / 2; ++i) {
        // Unqualified, since the scalar target has neither.
        dealt[i] = ConcatEven(tag, rows[2 * i + 1], rows[2 * i]);
        dealt[kSide / 2 + i] = ConcatOdd(tag, rows[2 * i + 1], rows[2 * i]);
      }
      SCULL_UNROLLED for (int i = 0; i < kSide; ++i) rows[i] = dealt[i];
    }
  }
  SCULL_UNROLLED for (int i = 0; i < kSide; ++i) hn::StoreU(rows[i], tag, to + i * to_stride);
}

// In the largest square tiles that fit. The last in each direction overlaps the one before.
template <typename T, int kSide = kLanes<T>>
void Transpose(const MatrixView<T> from, T* to, int64_t to_stride) {
  if constexpr (kSide > 1) {
    if (std::min(from.rows, from.columns) < kSide) return Transpose<T, kSide / 2>(from, to, to_stride);
  }
  constexpr int64_t kColumnsAtOnce = 256;  // Their rows of `to` stay cached until they are written in full.
  for (int64_t first = 0; first < from.columns; first += kColumnsAtOnce) {
    const int64_t end = std::min(first + kColumnsAtOnce, from.columns);
    for (int64_t next_row = 0; next_row < from.rows; next_row += kSide) {
      const int64_t row = std::min(next_row, from.rows - kSide);
      for (int64_t next_column = first; next_column < end; next_column += kSide) {
        const int64_t column = std::min(next_column, from.columns - kSide);
        TransposeTile<T, kSide>(from.data + row * from.row_stride + column, from.row_stride,
                                to + column * to_stride + row, to_stride);
      }
    }
  }
}

// The transpose of kWays long rows, into short ones that lie one after the other.
template <int kWays>
void Interleave(const MatrixView<float> from, float* to) {
  const Tag<float> tag;
  for (int64_t next = 0; next < from.columns; next += kLanes<float>) {
    const int64_t column = std::min(next, from.columns - kLanes<float>);
    Vector<float> rows[kWays];
    SCULL_UNROLLED for (int i = 0; i < kWays; ++i) rows[i] =
        hn::LoadU(tag, from.data + i * from.row_stride + column);
    float* const target = to + column * kWays;
    if constexpr (kWays == 2) hn::StoreInterleaved2(rows[0], rows[1], tag, target);
    if constexpr (kWays == 3) hn::StoreInterleaved3(rows[0], rows[1], rows[2], tag, target);
    if constexpr (kWays == 4) hn::StoreInterleaved4(rows[0], rows[1], rows[2], rows[3], tag, target);
  }
}

// The reverse.
template <int kWays>
void Deinterleave(const MatrixView<float> from, float* to, int64_t to_stride) {
  const Tag<float> tag;
  for (int64_t next = 0; next < from.rows; next += kLanes<float>) {
    const int64_t row = std::min(next, from.rows - kLanes<float>);
    const float* const source = from.data + row * kWays;
    Vector<float> columns[kWays];
    if constexpr (kWays == 2) hn::LoadInterleaved2(tag, source, columns[0], columns[1]);
    if constexpr (kWays == 3) hn::LoadInterleaved3(tag, source, columns[0], columns[1], columns[2]);
    if constexpr (kWays == 4)
      hn::LoadInterleaved4(tag, source, columns[0], columns[1], columns[2], columns[3]);
    SCULL_UNROLLED for (int i = 0; i < kWays; ++i) hn::StoreU(columns[i], tag, to + i * to_stride + row);
  }
}

// Square tiles would leave most of a vector empty for the 3 channels of an image,
// or a few groups of channels.
template <typename T>
void TransposeAnyShape(const MatrixView<T>& from, T* to, int64_t to_stride) {
  if constexpr (std::is_same_v<T, float>) {
    if (from.rows == to_stride && from.columns >= kLanes<T>) {
      if (from.rows == 2) return Interleave<2>(from, to);
      if (from.rows == 3) return Interleave<3>(from, to);
      if (from.rows == 4) return Interleave<4>(from, to);
    }
    if (from.columns == from.row_stride && from.rows >= kLanes<T>) {
      if (from.columns == 2) return Deinterleave<2>(from, to, to_stride);
      if (from.columns == 3) return Deinterleave<3>(from, to, to_stride);
      if (from.columns == 4) return Deinterleave<4>(from, to, to_stride);
    }
  }
  Transpose(from, to, to_stride);
}

template <typename T>
void Copy(const MatrixView<T>& from, T* to, int64_t to_stride) {
  if (from.column_stride != 1) return TransposeAnyShape(from.Transposed(), to, to_stride);
  for (int64_t row = 0; row < from.rows; ++row, to += to_stride) {
    const T* source = from.data + row * from.row_stride;
    ForEachVector<T>(from.columns, [=](auto at) HWY_ATTR { at.Store(at.Load(source), to); });
  }
}

template <typename T>
bool IsFinite(const T* values, int64_t count) {
  Vector<T> faults = Splat(T{0});  // x - x is 0 for a finite x, and NaN for any other.
  ForEachVector<T>(count, [&](auto at) HWY_ATTR {
    const Vector<T> x = at.Load(values);
    faults = hn::Or(faults, hn::Sub(x, x));
  });
  return hn::AllTrue(Tag<T>(), hn::Eq(faults, Splat(T{0})));
}

template <typename... Types>
constexpr std::tuple<Matrices<Types>...> kTables{Matrices<Types>{Copy<Types>, IsFinite<Types>}...};

const auto* MatrixTables() { return &kTables<float, double>; }

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

template <typename T>
const Matrices<T>& Matrices<T>::Get() {
  return std::get<Matrices<T>>(*SCULL_BEST_VERSION(MatrixTables)());
}

template struct Matrices<float>;
template struct Matrices<double>;

}  // namespace scull::cpu
#endif
