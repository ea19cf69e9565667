#pragma once

#include <algorithm>

#include "scull/op_context.h"

namespace scull {

// The sizes of a sequence_conv or its gradient, and which row each tap of a window reads.
struct ContextWindow {
  explicit ContextWindow(const OpContext& ctx)
      : taps(ctx.Int("contextLength")),
        start(ctx.Int("contextStart")),
        rows(ctx.Input("X").shape()[0]),
        in_width(ctx.Input("X").shape()[1]),
        out_width(ctx.Input("Filter").shape()[1]),
        trainable(ctx.Bool("paddingTrainable")) {
    if (in_width == 0) taps = 1;  // Empty taps add nothing, and no Filter bounds their number.
  }

  // For a position in front of (below 0) or behind (from `length` on) a sequence, its row of PaddingData.
  constexpr int64_t PaddingRow(int64_t position, int64_t length) const {
    return std::max<int64_t>(0, -start) + (position < 0 ? position : position - length);
  }

  int64_t taps;
  int64_t start;  // Tap j of step t reads position t + start + j.
  int64_t rows;
  int64_t in_width;
  int64_t out_width;
  bool trainable;
};

}  // namespace scull
