#pragma once

#include <span>

#include "scull/op_context.h"

namespace scull {

// Where a row lies in its sequence.
struct RowStep {
  int64_t before;
  int64_t left;  // With the row itself.
};

// For each row of a tensor with a LoD, or else of a padded batch [sequences, steps, width]. On the host.
inline std::span<const RowStep> ListRowSteps(const KernelContext& ctx, const Tensor& x,
                                             const Lod::Offsets* offsets) {
  const int64_t rows = offsets != nullptr ? x.shape()[0] : x.shape().Count(0, 2);
  RowStep* steps = ctx.cpu().Scratch<RowStep>(rows);
  for (int64_t sequence = 0, begin = 0; begin < rows; ++sequence) {
    const int64_t length = offsets != nullptr ? (*offsets)[sequence + 1] - begin : x.shape()[1];
    for (int64_t step = 0; step < length; ++step) steps[begin++] = {step, length - step};
  }
  return {steps, steps + rows};
}

}  // namespace scull
