#include "operators/image/slides.h"

namespace scull::internal {
namespace {

// Sums of a few products of two such numbers cannot overflow.
constexpr int64_t kLargest = int64_t{1} << 30;

// Sets the padding in front, and returns that of both sides together.
int64_t Pad(const OpContext& ctx, ImageAxis axis, Slide& slide) {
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
  SCULL_CHECK(std::ssize(paddings) == axis.count || std::ssize(paddings) == 2 * axis.count,
              "paddings must have {} or {} entries, but has {}", axis.count, 2 * axis.count, paddings.size());
  const size_t each = paddings.size() / axis.count;
  const std::span<const int64_t> sides = paddings.subspan(axis.index * each, each);
  slide.padding = InRange(sides.front(), -kLargest, "paddings");
  return slide.padding + InRange(sides.back(), -kLargest, "paddings");
}

}  // namespace

int64_t InRange(int64_t value, int64_t least, const char* name) {
  SCULL_CHECK(value >= least && value <= kLargest, "{} must be from {} to 2^30, but is {}", name, least,
              value);
  return value;
}

int64_t Entry(const OpContext& ctx, Name attribute, ImageAxis axis, int64_t least) {
  const std::span<const int64_t> entries = ctx.Ints(attribute);
  SCULL_CHECK(std::ssize(entries) == axis.count, "{} must have {} entries, but has {}", attribute.text(),
              axis.count, entries.size());
  return InRange(entries[axis.index], least, attribute.text());
}

Slide CountWindows(ImageAxis axis, Slide slide, int64_t padding, bool rounds_up) {
  slide.outputs = kUnknownSize;
  if (slide.inputs == kUnknownSize || slide.taps == kUnknownSize) return slide;
  const int64_t padded = InRange(slide.inputs, 0, "an image's side") + padding;
  const int64_t span = (InRange(slide.taps, 1, "a window's side") - 1) * slide.dilation + 1;
  // The division truncates toward zero, so a window that is a little too large gives one output. Real models
  // rely on that.
  slide.outputs =
      std::max<int64_t>((padded - span + (rounds_up ? slide.stride - 1 : 0)) / slide.stride + 1, 0);
  SCULL_CHECK(slide.outputs > 0 || slide.inputs == 0,
              "the window's {} is {}, but the padded image's is only {}", axis.side(), span, padded);
  return slide;
}

Slide Fit(const OpContext& ctx, ImageAxis axis, Slide slide, bool rounds_up) {
  slide.stride = PositiveEntry(ctx, "strides", axis);
  const int64_t padding = Pad(ctx, axis, slide);
  return CountWindows(axis, slide, padding, rounds_up);
}

Slide FitPool(const OpContext& ctx, ImageAxis axis, int64_t inputs, bool is_ksize_known) {
  const bool is_adaptive = ctx.Bool("adaptive");
  if (ctx.Bool("global_pooling"))
    return {.inputs = inputs, .taps = inputs, .outputs = is_adaptive ? inputs : 1};
  const int64_t ksize = is_ksize_known ? PositiveEntry(ctx, "ksize", axis) : kUnknownSize;
  if (is_adaptive) return {.inputs = inputs, .outputs = ksize};
  return Fit(ctx, axis, {.inputs = inputs, .taps = ksize}, ctx.Bool("ceil_mode"));
}

Slide FitTransposed(const OpContext& ctx, ImageAxis axis, int64_t outputs, int64_t taps, bool is_size_known) {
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

  const char* side = axis.side();
  const int64_t span = (InRange(taps, 1, "a window's side") - 1) * slide.dilation + 1;
  const int64_t least = (outputs - 1) * slide.stride + span - padding;
  if (slide.inputs != kUnknownSize) {
    SCULL_CHECK(slide.inputs >= least && slide.inputs < least + slide.stride,
                "output_size's {} must be from {} to {}, but is {}", side, least, least + slide.stride - 1,
                slide.inputs);
    return slide;
  }
  const std::span<const int64_t> extras = ctx.Ints("output_padding");
  SCULL_CHECK(extras.empty() || std::ssize(extras) == axis.count,
              "output_padding must have {} entries, but has {}", axis.count, extras.size());
  const int64_t extra = extras.empty() ? 0 : extras[axis.index];
  SCULL_CHECK(extra >= 0 && extra < std::max(slide.stride, slide.dilation),
              "output_padding must be at least 0 and below the stride or the dilation, but is {}", extra);
  SCULL_CHECK(outputs == 0 || least + extra > 0, "the paddings leave an output whose {} is {}", side,
              least + extra);
  slide.inputs = outputs == 0 ? 0 : least + extra;
  return slide;
}

}  // namespace scull::internal
