#pragma once

#include "operators/image/slides.h"

// The geometry of the ops on volumes, and of their twins on images, which are volumes of depth 1.
namespace scull::internal {

inline bool AreChannelsLast(std::string_view layout) {
  SCULL_CHECK(
      layout == "NCDHW" || layout == "NDHWC" || layout == "NCHW" || layout == "NHWC" || layout == "AnyLayout",
      "data_format must be NCDHW, NDHWC, NCHW, NHWC or AnyLayout, but is '{}'", layout);
  return layout.ends_with('C');
}

struct Volumes {
  // fit(axis, its size in the input) gives the slide along each of the spatial axes.
  template <typename FitAxis>
  Volumes(const OpContext& ctx, Name slot, int spatial_axes, std::string_view layout, const FitAxis& fit)
      : axes(spatial_axes), channels_last(AreChannelsLast(layout)) {
    const Shape& shape = ctx.Input(slot).shape();
    SCULL_CHECK(shape.rank() == axes + 2, "{} must have rank {}, but has shape {}", slot.text(), axes + 2,
                shape);
    count = shape[0];
    channels = channels_last ? shape.back() : shape[1];
    slides[0] = {.inputs = 1, .taps = 1, .outputs = 1};
    for (int axis = 0; axis < axes; ++axis) {
      const int64_t side = shape[axis + (channels_last ? 1 : 2)];
      InRange(std::max<int64_t>(side, 0), 0, "an image's side");
      slides[3 - axes + axis] = fit(ImageAxis{axis, axes}, side);
    }
  }

  // With that many channels, and the slides' inputs or outputs as its sides.
  Shape ShapeWith(int64_t channel_count, int64_t Slide::* side) const {
    Shape shape{count};
    if (!channels_last) shape.Append(channel_count);
    for (int axis = 3 - axes; axis < 3; ++axis) shape.Append(slides[axis].*side);
    return channels_last ? shape.Append(channel_count) : shape;
  }
  Shape OutputShape() const { return ShapeWith(channels, &Slide::outputs); }
  int64_t CountPixels(int64_t Slide::* side) const {
    return Shape{slides[0].*side, slides[1].*side, slides[2].*side}.Count();
  }

  int axes;
  bool channels_last;
  int64_t count = 0;
  int64_t channels = 0;
  std::array<Slide, 3> slides;  // Along the depth, the height and the width.
};

// Of the pools that have pool2d's attributes.
inline Volumes PooledVolumes(const OpContext& ctx, int axes) {
  return {ctx, "X", axes, ctx.String("data_format"),
          [&](ImageAxis axis, int64_t inputs) { return FitPool(ctx, axis, inputs); }};
}

// Of the fractional pools. Without taps, the windows tile the image.
inline Volumes FractionalVolumes(const OpContext& ctx, int axes) {
  return {ctx, "x", axes, "NCHW", [&](ImageAxis axis, int64_t inputs) {
            const Slide slide{.inputs = inputs,
                              .taps = Entry(ctx, "kernel_size", axis, 0),
                              .outputs = PositiveEntry(ctx, "output_size", axis)};
            SCULL_CHECK(
                inputs == kUnknownSize || inputs >= slide.outputs - 1 + std::max<int64_t>(slide.taps, 1),
                "x's {} of {} is too small for {} windows", axis.side(), inputs, slide.outputs);
            return slide;
          }};
}

}  // namespace scull::internal
