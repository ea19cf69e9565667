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
  for (int64_t i = 0; i < slide.outputs; ++i) sides[i] = SideOf(slide, i, is_adaptive, counts_padding);
  return {sides, sides + slide.outputs};
}

}  // namespace scull::cpu
