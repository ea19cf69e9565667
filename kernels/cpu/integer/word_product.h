#pragma once

#include <array>

#include "kernels/cpu/integer/requantize.h"
#include "kernels/cpu/integer/word_panels.h"
#include "scull/cpu_context.h"

namespace scull::cpu {

// The taps of rows that are in one piece.
inline constexpr std::array<int64_t, 1> kOneTap{0};

// The left operand of an integer product. Each row is pieces of words, at the same offsets from its pointer.
class WordRows {
 public:
  struct Block {
    const std::byte* const* rows;
    const float* steps = nullptr;  // What a term of each row is worth, if that differs between them.
  };

  WordRows(int64_t rows, std::span<const int64_t> taps) : rows_(rows), taps_(taps) {}

  int64_t rows() const { return rows_; }
  std::span<const int64_t> taps() const { return taps_; }
  // What it returns lies in scratch memory.
  virtual Block Locate(CpuContext& cpu, int64_t first, int64_t count) const = 0;
  // The memory that Locate will read for these rows, if it is worth prefetching.
  virtual Prefetch Foresee(int64_t /*first*/, int64_t /*count*/) const { return {}; }

 protected:
  ~WordRows() = default;

 private:
  int64_t rows_;
  std::span<const int64_t> taps_;
};

// The sums are exact, so no result depends on the thread count.
void Multiply(CpuContext& cpu, const WordRows& left, const WordPanels& right, const Requantization& out);

}  // namespace scull::cpu
