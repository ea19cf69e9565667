#pragma once

#include "kernels/cpu/broadcast_loop.h"
#include "kernels/cpu/grain.h"
#include "scull/cpu_context.h"

namespace scull::cpu {

// An operand's elements, and its shape at the rank of the result.
template <typename T>
struct Broadcasted {
  const T* elements;
  Shape shape;
};

// Calls visit(index, x, y) for each element of a result, with the elements of the operands that broadcast to
// it.
template <typename T, typename Visitor>
void ForEachPair(CpuContext& cpu, const Shape& result, const Broadcasted<T>& x, const Broadcasted<T>& y,
                 const Visitor& visit) {
  const auto visit_block = [&](const BroadcastBlock block) {
    const auto& [left, right] = block.operands;
    for (int64_t row = 0; row < block.rows; ++row) {
      const T* xs = x.elements + left.offset + row * left.row_stride;
      const T* ys = y.elements + right.offset + row * right.row_stride;
      const int64_t at = block.offset + row * block.columns;
      // A loop for each kind of row, so that each is vectorized.
      if (left.repeats_along_row) {
        for (int64_t i = 0; i < block.columns; ++i) visit(at + i, *xs, ys[i]);
      } else if (right.repeats_along_row) {
        for (int64_t i = 0; i < block.columns; ++i) visit(at + i, xs[i], *ys);
      } else {
        for (int64_t i = 0; i < block.columns; ++i) visit(at + i, xs[i], ys[i]);
      }
    }
  };
  cpu.ParallelFor(result.Count(), GrainForBytes(sizeof(T)), [&](const Part& part) {
    BroadcastLoop(result, x.shape, y.shape).ForEachBlock(part.begin, part.end, visit_block);
  });
}

}  // namespace scull::cpu
