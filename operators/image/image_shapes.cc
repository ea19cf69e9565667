#include "operators/image/image_shapes.h"

#include "operators/image/slides.h"

namespace scull::internal {
namespace {

Images ReadImages(const OpContext& ctx, Name slot) {
  const Shape& shape = ctx.Input(slot).shape();
  SCULL_CHECK(shape.rank() == 4, "{} must have rank 4, but has shape {}", slot.text(), shape);
  const Images images = IsChannelsLast(ctx, "data_format")
                            ? Images{shape[0], shape[3], shape[1], shape[2], true}
                            : Images{shape[0], shape[1], shape[2], shape[3]};
  InRange(std::max({images.height, images.width, int64_t{0}}), 0, "an image's side");
  return images;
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
  down = Fit(ctx, {0},
             {.inputs = input.height, .taps = filter[2], .dilation = PositiveEntry(ctx, "dilations", {0})},
             /*rounds_up=*/false);
  across = Fit(ctx, {1},
               {.inputs = input.width, .taps = filter[3], .dilation = PositiveEntry(ctx, "dilations", {1})},
               /*rounds_up=*/false);
  output = {input.count, filter[0], down.outputs, across.outputs, input.channels_last};
}

ConvShape::ConvShape(const ConvTransposeShape& transposed)
    : WindowedImages{transposed.output, transposed.input, transposed.down, transposed.across},
      groups(transposed.groups) {}

ConvTransposeShape::ConvTransposeShape(const OpContext& ctx, bool is_output_size_known)
    : groups(InRange(ctx.Int("groups"), 1, "groups")) {
  input = ReadImages(ctx, "Input");
  const Shape& filter = ctx.Input("Filter").shape();
  SCULL_CHECK(filter.rank() == 4, "Filter must have rank 4, but has shape {}", filter);
  SCULL_CHECK(Agree(input.channels, filter[0]), "Input must have Filter's {} channels, but has {}", filter[0],
              input.channels);
  SCULL_CHECK(filter[0] == kUnknownSize || filter[0] % groups == 0,
              "Filter's {} input channels do not divide into {} groups", filter[0], groups);
  down = FitTransposed(ctx, {0}, input.height, filter[2], is_output_size_known);
  across = FitTransposed(ctx, {1}, input.width, filter[3], is_output_size_known);
  output = {input.count, Shape{groups, filter[1]}.Count(), down.inputs, across.inputs, input.channels_last};
}

PoolShape::PoolShape(const OpContext& ctx, bool is_ksize_known) {
  input = ReadImages(ctx, "X");
  down = FitPool(ctx, {0}, input.height, is_ksize_known);
  across = FitPool(ctx, {1}, input.width, is_ksize_known);
  output = {input.count, input.channels, down.outputs, across.outputs, input.channels_last};
}

int ChannelAxis(const OpContext& ctx) {
  const Shape& shape = ctx.Input("X").shape();
  SCULL_CHECK(shape.rank() >= 2 && shape.rank() <= 5, "X must have a rank from 2 to 5, but has shape {}",
              shape);
  return IsChannelsLast(ctx, "data_layout") ? shape.rank() - 1 : 1;
}

}  // namespace scull::internal
