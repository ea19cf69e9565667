#pragma once

#include "operators/image/image_shapes.h"

// Reads from an op's attributes how its window slides along one axis.
namespace scull::internal {

// One of the spatial axes of an image, or of a volume.
struct ImageAxis {
  int index;
  int count = 2;

  const char* side() const { return index == count - 1 ? "width" : index == count - 2 ? "height" : "depth"; }
};

// These return a number that is from `least` to 2^30, or throw Error.
int64_t InRange(int64_t value, int64_t least, const char* name);
int64_t Entry(const OpContext& ctx, Name attribute, ImageAxis axis, int64_t least);
inline int64_t PositiveEntry(const OpContext& ctx, Name attribute, ImageAxis axis) {
  return Entry(ctx, attribute, axis, 1);
}

// Sets the number of outputs. `padding` is that of both sides together.
Slide CountWindows(ImageAxis axis, Slide slide, int64_t padding, bool rounds_up = false);
// Also sets the stride and the padding.
Slide Fit(const OpContext& ctx, ImageAxis axis, Slide slide, bool rounds_up);
Slide FitPool(const OpContext& ctx, ImageAxis axis, int64_t inputs, bool is_ksize_known = true);
// The slide that has `outputs` windows. Strides leave its number of inputs open, so attributes settle that.
Slide FitTransposed(const OpContext& ctx, ImageAxis axis, int64_t outputs, int64_t taps, bool is_size_known);

}  // namespace scull::internal
