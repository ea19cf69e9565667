#include "operators/image/image_shapes.h"

#include "scull/error.h"

namespace scull::internal {
namespace {

// Sums of a few products of two such numbers cannot overflow.
constexpr int64_t kLargest = int64_t{1} << 30;

int64_t InRange(int64_t value, int64_t least, const char* name) {
  SCULL_CHECK(value >= least && value <= kLargest, "{} must be from {} to 2^30, but is {}", name, least,
              value);
  return value;
}

int64_t PositiveEntry(const OpContext& ctx, Name attribute, int axis) {
  const std::span<const int64_t> entries = ctx.Ints(attribute);
  SCULL_CHECK(entries.size() == 2, "{} must have 2 entries, but has {}", attribute.text(), entries.size());
  return InRange(entries[axis], 1, attribute.text());
}

Images ReadImages(const OpContext& ctx, Name slot) {
  const Shape& shape = ctx.Input(slot).shape();
  SCULL_CHECK(shape.rank() == 4, "{} must have rank 4, but has shape {}", slot.text(), shape);
  const Images images = IsChannelsLast(ctx, "data_format")
                            ? Images{shape[0], shape[3], shape[1], shape[2], true}
                            : Images{shape[0], shape[1], shape[2], shape[3]};
  InRange(std::max({images.height, images.width, int64_t{0}}), 0, "an image's side");
  return images;
}

// Sets the padding in front, and returns that of both sides together.
int64_t Pad(const OpContext& ctx, int axis, Slide& slide) {
  const std::string& algorithm = ctx.String("padding_algorithm");
  if (algorithm == "VALID") return 0;
  if (algorithm == "SAME") {
    const int64_t last_start = ((slide.inputs + slide.stride - 1) / slide.stride - 1) * slide.stride;
    const int64_t total = std::max<int64_t>(last_start + slide.taps - slide.inputs, 0);
    slide.dilation = 1;  // As in Paddle.
    slide.padding = total / 2;
    return total;
  }
  SCULL_CHECK(algorithm == "EXPLICIT", "padding_algorithm must be EXPLICIT, SAME or VALID, but is '{}'",
              algorithm);
  const std::span<const int64_t> paddings = ctx.Ints("paddings");
  SCULL_CHECK(paddings.size() == 2 || paddings.size() == 4, "paddings must have 2 or 4 entries, but has {}",
              paddings.size());
  const std::span<const int64_t> sides = paddings.subspan(axis * paddings.size() / 2, paddings.size() / 2);
  slide.padding = InRange(sides.front(), -kLargest, "paddings");
  return slide.padding + InRange(sides.back(), -kLargest, "paddings");
}

Slide Fit(const OpContext& ctx, int axis, Slide slide, bool rounds_up) {
  slide.stride = PositiveEntry(ctx, "strides", axis);
  const int64_t padded = slide.inputs + Pad(ctx, axis, slide);
  slide.outputs = kUnknownSize;
  if (slide.inputs == kUnknownSize || slide.taps == kUnknownSize) return slide;
  const int64_t span = (InRange(slide.taps, 1, "a window's side") - 1) * slide.dilation + 1;
  // The division truncates toward zero, so a window that is a little too large gives one output. Real models
  // rely on that.
  slide.outputs =
      std::max<int64_t>((padded - span + (rounds_up ? slide.stride - 1 : 0)) / slide.stride + 1, 0);
  SCULL_CHECK(slide.outputs > 0 || slide.inputs == 0,
              "the window's {} is {}, but the padded image's is only {}", axis == 0 ? "height" : "width",
              span, padded);
  return slide;
}

// The slide that has `outputs` windows. Strides leave its number of inputs open, so attributes settle that.
Slide FitTransposed(const OpContext& ctx, int axis, int64_t outputs, int64_t taps, bool is_size_known) {
  // As in Paddle, SAME pads as if the op were a convolution of its own input.
  Slide slide{.inputs = outputs,
              .taps = taps,
              .stride = PositiveEntry(ctx, "strides", axis),
              .dilation = PositiveEntry(ctx, "dilations", axis),
              .outputs = outputs};
  const int64_t padding = Pad(ctx, axis, slide);
  slide.inputs = kUnknownSize;
  if (!is_size_known) return slide;
  if (!ctx.Ints("output_size").empty()) slide.inputs = PositiveEntry(ctx, "output_size", axis);
  if (outputs == kUnknownSize || taps == kUnknownSize) return slide;

  const char* side = axis == 0 ? "height" : "width";
  const int64_t span = (InRange(taps, 1, "a window's side") - 1) * slide.dilation + 1;
  const int64_t least = (outputs - 1) * slide.stride + span - padding;
  if (slide.inputs != kUnknownSize) {
    SCULL_CHECK(slide.inputs >= least && slide.inputs < least + slide.stride,
                "output_size's {} must be from {} to {}, but is {}", side, least, least + slide.stride - 1,
                slide.inputs);
    return slide;
  }
  const std::span<const int64_t> extras = ctx.Ints("output_padding");
  SCULL_CHECK(extras.empty() || extras.size() == 2, "output_padding must have 2 entries, but has {}",
              extras.size());
  const int64_t extra = extras.empty() ? 0 : extras[axis];
  SCULL_CHECK(extra >= 0 && extra < std::max(slide.stride, slide.dilation),
              "output_padding must be at least 0 and below the stride or the dilation, but is {}", extra);
  SCULL_CHECK(outputs == 0 || least + extra > 0, "the paddings leave an output whose {} is {}", side,
              least + extra);
  slide.inputs = outputs == 0 ? 0 : least + extra;
  return slide;
}

}  // namespace

bool IsChannelsLast(const OpContext& ctx, Name attribute) {
  const std::string& layout = ctx.String(attribute);
  SCULL_CHECK(layout == "NCHW" || layout == "NHWC" || layout == "AnyLayout",
              "{} must be NCHW, NHWC or AnyLayout, but is '{}'", attribute.text(), layout);
  return layout == "NHWC";
}

ConvShape::ConvShape(const OpContext& ctx) : groups(InRange(ctx.Int("groups"), 1, "groups")) {
  input = ReadImages(ctx, "Input");
  const Shape& filter = ctx.Input("Filter").shape();
  SCULL_CHECK(filter.rank() == 4, "Filter must have rank 4, but has shape {}", filter);
  const int64_t channels = Shape{groups, filter[1]}.Count();
  SCULL_CHECK(Agree(input.channels, channels),
              "Input must have {} channels (groups {} times Filter's {}), but has {}", channels, groups,
              filter[1], input.channels);
  SCULL_CHECK(filter[0] == kUnknownSize || filter[0] % groups == 0,
              "Filter's {} output channels do not divide into {} groups", filter[0], groups);
  down =
      Fit(ctx, 0, {.inputs = input.height, .taps = filter[2], .dilation = PositiveEntry(ctx, "dilations", 0)},
          /*rounds_up=*/false);
  across =
      Fit(ctx, 1, {.inputs = input.width, .taps = filter[3], .dilation = PositiveEntry(ctx, "dilations", 1)},
          /*rounds_up=*/false);
  output = {input.count, filter[0], down.outputs, across.outputs, input.channels_last};
}

ConvTransposeShape::ConvTransposeShape(const OpContext& ctx, bool is_output_size_known)
    : groups(InRange(ctx.Int("groups"), 1, "groups")) {
  input = ReadImages(ctx, "Input");
  const Shape& filter = ctx.Input("Filter").shape();
  SCULL_CHECK(filter.rank() == 4, "Filter must have rank 4, but has shape {}", filter);
  SCULL_CHECK(Agree(input.channels, filter[0]), "Input must have Filter's {} channels, but has {}", filter[0],
              input.channels);
  SCULL_CHECK(filter[0] == kUnknownSize || filter[0] % groups == 0,
              "Filter's {} input channels do not divide into {} groups", filter[0], groups);
  down = FitTransposed(ctx, 0, input.height, filter[2], is_output_size_known);
  across = FitTransposed(ctx, 1, input.width, filter[3], is_output_size_known);
  output = {input.count, Shape{groups, filter[1]}.Count(), down.inputs, across.inputs, input.channels_last};
}

PoolShape::PoolShape(const OpContext& ctx, bool is_ksize_known) {
  input = ReadImages(ctx, "X");
  const auto slide = [&](int axis, int64_t inputs) -> Slide {
    const bool is_adaptive = ctx.Bool("adaptive");
    if (ctx.Bool("global_pooling"))
      return {.inputs = inputs, .taps = inputs, .outputs = is_adaptive ? inputs : 1};
    const int64_t ksize = is_ksize_known ? PositiveEntry(ctx, "ksize", axis) : kUnknownSize;
    if (is_adaptive) return {.inputs = inputs, .outputs = ksize};
    return Fit(ctx, axis, {.inputs = inputs, .taps = ksize}, ctx.Bool("ceil_mode"));
  };
  down = slide(0, input.height);
  across = slide(1, input.width);
  output = {input.count, input.channels, down.outputs, across.outputs, input.channels_last};
}

int ChannelAxis(const OpContext& ctx) {
  const Shape& shape = ctx.Input("X").shape();
  SCULL_CHECK(shape.rank() >= 2 && shape.rank() <= 5, "X must have a rank from 2 to 5, but has shape {}",
              shape);
  return IsChannelsLast(ctx, "data_layout") ? shape.rank() - 1 : 1;
}

}  // namespace scull::internal
