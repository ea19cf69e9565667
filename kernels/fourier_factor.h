#pragma once

#include <cmath>

#include "scull/op_context.h"

namespace scull {

// What an FFT op scales a transform of that length by.
inline double ReadFourierFactor(const OpContext& ctx, int64_t length) {
  const std::string& normalization = ctx.String("normalization");
  if (normalization == "ortho") return 1 / std::sqrt(length);
  return (normalization == "forward") == ctx.Bool("forward") ? 1 / static_cast<double>(length) : 1;
}

}  // namespace scull
