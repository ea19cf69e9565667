#pragma once

#include "operators/image/slides.h"

// The geometry of the ops that take patches of NCHW images, for their shape rules and their kernels.
namespace scull::internal {

// Of unfold and fold, whose paddings are top, left, bottom and right.
inline Slide UnfoldedSlide(const OpContext& ctx, int axis, int64_t inputs) {
  const Slide slide{.inputs = inputs,
                    .taps = PositiveEntry(ctx, "kernel_sizes", {axis}),
                    .stride = PositiveEntry(ctx, "strides", {axis}),
                    .dilation = PositiveEntry(ctx, "dilations", {axis}),
                    .padding = Entry(ctx, "paddings", {axis, 4}, 0)};
  return CountWindows({axis}, slide, slide.padding + Entry(ctx, "paddings", {axis + 2, 4}, 0));
}

// Of deformable_conv, before the offsets move the taps.
inline Slide DeformableSlide(const OpContext& ctx, int axis) {
  const Slide slide{.inputs = ctx.Input("Input").shape()[2 + axis],
                    .taps = ctx.Input("Filter").shape()[2 + axis],
                    .stride = PositiveEntry(ctx, "strides", {axis}),
                    .dilation = PositiveEntry(ctx, "dilations", {axis}),
                    .padding = Entry(ctx, "paddings", {axis}, 0)};
  return CountWindows({axis}, slide, 2 * slide.padding);
}

}  // namespace scull::internal
