#pragma once

#include "kernels/cpu/grain.h"
#include "kernels/cpu/image/pool_line.h"
#include "operators/image/image_shapes.h"

namespace scull::cpu {

// The side of each of a pool's windows along one axis, in scratch memory.
inline std::span<const Side> ListSides(const KernelContext& ctx, const internal::Slide& slide,
                                       bool counts_padding) {
  const bool is_adaptive = ctx.Bool("adaptive");
  Side* sides = ctx.cpu().Scratch<Side>(slide.outputs);
  for (int64_t i = 0; i < slide.outputs; ++i) {
    const int64_t begin = is_adaptive ? i * slide.inputs / slide.outputs : slide.InputOf(i, 0);
    const int64_t end = is_adaptive ? DivideRoundingUp((i + 1) * slide.inputs, slide.outputs)
                                    : std::min(begin + slide.taps, slide.inputs + slide.padding);
    sides[i] = {std::max<int64_t>(begin, 0), std::min(end, slide.inputs), end - begin};
    if (!counts_padding) sides[i].divisor = sides[i].end - sides[i].begin;
  }
  return {sides, sides + slide.outputs};
}

}  // namespace scull::cpu
