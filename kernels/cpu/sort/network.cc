// Bitonic sorting networks on a tile: an array of vectors. They sort down the tile's columns, where comparing
// two elements takes a minimum and a maximum but no shuffle.
#include "kernels/cpu/sort/network.h"

#include <algorithm>

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sort/network.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::sort::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using WordTag = hn::CappedTag<uint32_t, kRowsSideBySide>;
using Words = hn::Vec<WordTag>;

constexpr WordTag d;
constexpr int kWidth = hn::MaxLanes(d);
constexpr int kBlock = 8;  // Vectors held in registers at a time.
constexpr uint32_t kPadding = ~uint32_t{0};

HWY_INLINE Words Get(const uint32_t* tile, int64_t y) { return hn::Load(d, tile + y * kWidth); }
HWY_INLINE void Put(Words words, uint32_t* tile, int64_t y) { hn::Store(words, d, tile + y * kWidth); }

HWY_INLINE void Order(Words& low, Words& high) {
  const Words least = hn::Min(low, high);
  high = hn::Max(low, high);
  low = least;
}

// Sorts columns that are bitonic or, if kMirror, made of two sorted halves.
template <int kCount, bool kMirror>
HWY_INLINE void MergeRegisters(Words* v) {
  if constexpr (kCount > 1) {
    for (int i = 0; i < kCount / 2; ++i) Order(v[i], v[kMirror ? kCount - 1 - i : kCount / 2 + i]);
    MergeRegisters<kCount / 2, false>(v);
    MergeRegisters<kCount / 2, false>(v + kCount / 2);
  }
}

template <int kCount>
HWY_INLINE void SortRegisters(Words* v) {
  if constexpr (kCount > 1) {
    SortRegisters<kCount / 2>(v);
    SortRegisters<kCount / 2>(v + kCount / 2);
    MergeRegisters<kCount, true>(v);
  }
}

// Does the first stages of merging each `span` vectors, which leaves kCount bitonic pieces in order.
template <int kCount, bool kMirror>
HWY_INLINE void Split(uint32_t* tile, int64_t height, int64_t span) {
  const int64_t stride = span / kCount;
  for (int64_t top = 0; top + (kMirror ? span / 2 : 0) < height; top += span) {
    for (int64_t y = 0; y < stride; ++y) {
      const int64_t starts[] = {top + y, kMirror ? top + stride - 1 - y : top + y};
      Words v[kCount];
      HWY_UNROLL(8)
      for (int i = 0; i < kCount; ++i) v[i] = Get(tile, starts[i >= kCount / 2] + i * stride);
      MergeRegisters<kCount, kMirror>(v);
      HWY_UNROLL(8)
      for (int i = 0; i < kCount; ++i) Put(v[i], tile, starts[i >= kCount / 2] + i * stride);
    }
  }
}

// MergeRegisters for each `span` vectors of a tile, where span is at least kBlock.
template <bool kMirror>
void Merge(uint32_t* tile, int height, int span) {
  // The first pass takes the odd stages, so that the others do three each.
  const int odd_stages = std::countr_zero(static_cast<unsigned>(span)) % 3;
  if (odd_stages == 0) Split<8, kMirror>(tile, height, span);
  if (odd_stages == 1) Split<2, kMirror>(tile, height, span);
  if (odd_stages == 2) Split<4, kMirror>(tile, height, span);
  for (span >>= odd_stages == 0 ? 3 : odd_stages; span > kBlock; span /= kBlock) {
    Split<kBlock, false>(tile, height, span);
  }
  if (span == kBlock) Split<kBlock, false>(tile, height, kBlock);
}

int PaddedHeight(int height) { return std::max(kBlock, 1 << PositionBits(height)); }

// The tile must hold padding from `height` to PaddedHeight(height); work on padding alone is skipped.
void SortColumns(uint32_t* tile, int height) {
  for (int top = 0; top < height; top += kBlock) {
    Words v[kBlock];
    HWY_UNROLL(8)
    for (int i = 0; i < kBlock; ++i) v[i] = Get(tile, top + i);
    SortRegisters<kBlock>(v);
    HWY_UNROLL(8)
    for (int i = 0; i < kBlock; ++i) Put(v[i], tile, top + i);
  }
  for (int span = 2 * kBlock; span < 2 * height; span *= 2) Merge<true>(tile, height, span);
}

// Gives column x the words of column x ^ pattern.
HWY_INLINE Words SwapColumns(Words words, uint32_t pattern) {
  return hn::TableLookupLanes(words, hn::IndicesFromVec(d, hn::Xor(hn::Iota(d, 0), hn::Set(d, pattern))));
}

// Orders each pair, giving `a` the greater word in the columns whose number has `bit` set.
HWY_INLINE void OrderByColumn(Words& a, Words& b, uint32_t bit) {
  const auto reversed = hn::TestBit(hn::Iota(d, 0), hn::Set(d, bit));
  Order(a, b);
  const Words chosen = hn::IfThenElse(reversed, b, a);
  b = hn::IfThenElse(reversed, a, b);
  a = chosen;
}

// Merges sorted columns, in groups of kGroup and then wider, into one sequence that runs column after column.
template <int kGroup = 2>
HWY_INLINE void MergeColumns(uint32_t* tile, int height) {
  if constexpr (kGroup <= kWidth) {
    for (int y = 0; y < height / 2; ++y) {
      Words upper = Get(tile, y);
      Words lower = SwapColumns(Get(tile, height - 1 - y), kGroup - 1);
      OrderByColumn(upper, lower, kGroup / 2);
      lower = SwapColumns(lower, kGroup - 1);
      HWY_UNROLL(4)
      for (int distance = kGroup / 4; distance > 0; distance /= 2) {
        Words upper_partner = SwapColumns(upper, distance);
        Words lower_partner = SwapColumns(lower, distance);
        OrderByColumn(upper, upper_partner, distance);
        OrderByColumn(lower, lower_partner, distance);
      }
      Put(upper, tile, y);
      Put(lower, tile, height - 1 - y);
    }
    Merge<false>(tile, height, height);
    MergeColumns<2 * kGroup>(tile, height);
  }
}

// Copies a square of kWidth by kWidth words, turning rows into columns.
HWY_INLINE void Transpose(const uint32_t* from, int64_t from_stride, uint32_t* to, int64_t to_stride) {
  Words v[kWidth];
  HWY_UNROLL(16)
  for (int i = 0; i < kWidth; ++i) v[i] = hn::LoadU(d, from + i * from_stride);
#if HWY_TARGET != HWY_SCALAR
  // Interleaving works within 128 bits, so it transposes squares of four by four.
  HWY_UNROLL(4)
  for (int i = 0; i < kWidth; i += 4) {
    const Words low02 = hn::InterleaveLower(d, v[i], v[i + 2]);
    const Words low13 = hn::InterleaveLower(d, v[i + 1], v[i + 3]);
    const Words high02 = hn::InterleaveUpper(d, v[i], v[i + 2]);
    const Words high13 = hn::InterleaveUpper(d, v[i + 1], v[i + 3]);
    v[i] = hn::InterleaveLower(d, low02, low13);
    v[i + 1] = hn::InterleaveUpper(d, low02, low13);
    v[i + 2] = hn::InterleaveLower(d, high02, high13);
    v[i + 3] = hn::InterleaveUpper(d, high02, high13);
  }
  // Then those squares trade places: within pairs if a vector has four, and between halves.
  if constexpr (kWidth == 16) {
    HWY_UNROLL(8)
    for (const int i : {0, 1, 2, 3, 8, 9, 10, 11}) {
      const Words even_blocks = hn::OddEvenBlocks(hn::SwapAdjacentBlocks(v[i + 4]), v[i]);
      v[i + 4] = hn::OddEvenBlocks(v[i + 4], hn::SwapAdjacentBlocks(v[i]));
      v[i] = even_blocks;
    }
  }
  if constexpr (constexpr int kHalf = kWidth / 2; kHalf >= 4) {
    HWY_UNROLL(8)
    for (int i = 0; i < kHalf; ++i) {
      const Words lower_halves = hn::ConcatLowerLower(d, v[i + kHalf], v[i]);
      v[i + kHalf] = hn::ConcatUpperUpper(d, v[i + kHalf], v[i]);
      v[i] = lower_halves;
    }
  }
#endif
  HWY_UNROLL(16)
  for (int i = 0; i < kWidth; ++i) hn::StoreU(v[i], d, to + i * to_stride);
}

// Lays the columns end to end. The last square goes first, as it may spill from each column into the next.
void CopyColumns(const uint32_t* tile, int height, uint32_t* words) {
  for (int y = (height - 1) / kWidth * kWidth; y >= 0; y -= kWidth) {
    Transpose(tile + y * kWidth, kWidth, words + y, height);
  }
}

// Spreads one row over all the columns.
void SortOneRow(const uint32_t* digits, int length, uint32_t* tile, uint32_t* words) {
  const int height = (length + kWidth - 1) / kWidth;
  const int padded_height = PaddedHeight(height);
  for (int y = 0; y < height; ++y) {
    const Words positions = hn::Add(hn::Iota(d, 0), hn::Set(d, y * kWidth));
    Put(hn::Or(hn::ShiftLeftSame(hn::LoadU(d, digits + y * kWidth), PositionBits(length)), positions), tile,
        y);
  }
  std::fill(tile + length, tile + padded_height * kWidth, kPadding);
  SortColumns(tile, height);
  MergeColumns(tile, padded_height);
  CopyColumns(tile, padded_height, words);
}

// Gives a column to each of kWidth rows.
void SortRowsSideBySide(const uint32_t* digits, int length, uint32_t* tile, uint32_t* words) {
  for (int y = 0; y < length; y += kWidth) Transpose(digits + y, length, tile + y * kWidth, kWidth);
  for (int y = 0; y < length; ++y) {
    Put(hn::Or(hn::ShiftLeftSame(Get(tile, y), PositionBits(length)), hn::Set(d, y)), tile, y);
  }
  for (int y = length; y < PaddedHeight(length); ++y) Put(hn::Set(d, kPadding), tile, y);
  SortColumns(tile, length);
  CopyColumns(tile, length, words);
}

void SortDigits(const uint32_t* digits, int rows, int length, uint32_t* words) {
  HWY_ALIGN uint32_t tile[kMaxWords];
  int start = 0;
  for (; start + kWidth * length <= rows * length; start += kWidth * length) {
    SortRowsSideBySide(digits + start, length, tile, words + start);
  }
  for (; start < rows * length; start += length) SortOneRow(digits + start, length, tile, words + start);
}

// The first word in [from, end) whose digit is, or is not, that of the word before it. Otherwise `end`.
template <bool kTied>
HWY_INLINE int FindFirst(const uint32_t* words, int from, int end, int position_bits) {
  for (int i = from; i < end; i += kWidth) {
    const Words changes = hn::Xor(hn::LoadU(d, words + i), hn::LoadU(d, words + i - 1));
    const auto tied = hn::Eq(hn::ShiftRightSame(changes, position_bits), hn::Zero(d));
    const intptr_t found = hn::FindFirstTrue(d, kTied ? tied : hn::Not(tied));
    if (found >= 0) return std::min(i + static_cast<int>(found), end);
  }
  return end;
}

Run FindTies(const uint32_t* words, int rows, int length, int from) {
  const int count = rows * length;
  const int bits = PositionBits(length);
  for (int second = from; (second = FindFirst<true>(words, second + 1, count, bits)) < count;) {
    const int column = second % length;
    if (column > 0) return {second - 1, FindFirst<false>(words, second + 1, second - column + length, bits)};
  }
  return {count, count};
}

}  // namespace
}  // namespace scull::cpu::sort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu::sort {

void SortDigits(const uint32_t* digits, int rows, int length, uint32_t* words) {
  SCULL_BEST_VERSION(SortDigits)(digits, rows, length, words);
}

Run FindTies(const uint32_t* words, int rows, int length, int from) {
  return SCULL_BEST_VERSION(FindTies)(words, rows, length, from);
}

}  // namespace scull::cpu::sort
#endif
