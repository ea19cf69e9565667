#pragma once

#include <array>

#include "scull/shape.h"

namespace scull::cpu {

// Whole rows of a result, which lie one after the other, and where two operands hold their sources.
struct BroadcastBlock {
  struct Operand {
    int64_t offset = 0;
    int64_t row_stride = 0;
    bool repeats_along_row = false;  // Then one element serves a whole row.
  };

  // For operands that do not broadcast: the elements [begin, end) of all three.
  static BroadcastBlock Flat(int64_t begin, int64_t end) {
    return {begin, 1, end - begin, {{{begin}, {begin}}}};
  }

  int64_t offset = 0;
  int64_t rows = 1;
  int64_t columns = 1;
  std::array<Operand, 2> operands{};
};

// Walks a result that one or two operands broadcast to. Axes merge where they can, so that blocks are large.
class BroadcastLoop {
 public:
  // The shapes have one rank, and the result is not empty.
  BroadcastLoop(const Shape& result, const Shape& first, const Shape& second);
  BroadcastLoop(const Shape& result, const Shape& only) : BroadcastLoop(result, only, only) {}

  // Covers the result's elements [begin, end).
  template <typename Visitor>
  void ForEachBlock(int64_t begin, int64_t end, const Visitor& visit) const {
    Position position = Locate(begin);
    for (int64_t at = begin; at < end;) {
      const BroadcastBlock block = TakeBlock(position, at, end);
      visit(block);
      at += block.rows * block.columns;
    }
  }

 private:
  struct Axis {
    int64_t size;
    std::array<int64_t, 2> strides;
  };
  using Position = std::array<int64_t, Shape::kMaxRank>;

  Position Locate(int64_t element) const;
  // The longest block that starts at `position`, which then moves behind it.
  BroadcastBlock TakeBlock(Position& position, int64_t at, int64_t end) const;

  std::array<Axis, Shape::kMaxRank> axes_;  // Innermost first; at least two.
  int rank_ = 0;
};

// The plain way, for reference kernels: which element of `operand` broadcasts to this one of `result`.
int64_t SourceOf(int64_t element, const Shape& result, const Shape& operand);

}  // namespace scull::cpu
