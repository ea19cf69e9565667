#pragma once

#include <bit>
#include <cstdint>

namespace scull::cpu::sort {

// The most words that one call sorts. They fit the first-level cache.
constexpr int kMaxWords = 8192;

// Short rows are sorted side by side, one in each vector lane, so they are best given in multiples of this.
constexpr int kRowsSideBySide = 16;

// What each array of digits or words must hold, since whole vectors and padding go beyond the last row.
constexpr int kWordCapacity = 2 * kMaxWords;

// A word is a digit in the high bits and its position in the row in this many low bits.
constexpr int PositionBits(int length) {
  return static_cast<int>(std::bit_width(static_cast<unsigned>(length - 1)));
}

// Makes a word of each digit of a [rows, length] matrix, at most kMaxWords in all,
// and sorts each row's words.
void SortDigits(const uint32_t* digits, int rows, int length, uint32_t* words);

struct Run {
  int begin;
  int end;
};

// The first run of several words, at or after `from`, that share a row and a digit. Empty if there is none.
Run FindTies(const uint32_t* words, int rows, int length, int from);

}  // namespace scull::cpu::sort
