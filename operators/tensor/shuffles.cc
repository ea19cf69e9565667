#include "operators/tensor/moves.h"

namespace scull::operators {
namespace {

int ReadChannelAxis(const ShapeContext& ctx) {
  const std::string& layout = ctx.String("data_format");
  SCULL_CHECK(layout == "NCHW" || layout == "NHWC", "data_format must be NCHW or NHWC, but is '{}'", layout);
  return layout == "NCHW" ? 1 : 3;
}

int64_t ReadFactor(const ShapeContext& ctx, Name attribute) {
  const int64_t factor = ctx.Int(attribute);
  SCULL_CHECK(factor > 0, "{} must be positive, but is {}", attribute.text(), factor);
  return factor;
}

int64_t DivideAxis(const Shape& shape, int axis, int64_t divisor) {
  if (shape[axis] == kUnknownSize) return kUnknownSize;
  SCULL_CHECK(shape[axis] % divisor == 0, "axis {} of shape {} must be a multiple of {}", axis, shape,
              divisor);
  return shape[axis] / divisor;
}

enum class Toward : uint8_t { kPixels, kChannels };

TensorType Rescaled(const ShapeContext& ctx, Name attribute, Toward toward) {
  CheckRank(ctx, "X", 4);
  const Tensor& x = ctx.Input("X");
  const int64_t factor = ReadFactor(ctx, attribute);
  const int channel_axis = ReadChannelAxis(ctx);
  Shape shape = x.shape();
  for (int axis = 1; axis < 4; ++axis) {
    const int64_t scale = axis == channel_axis ? MultiplySizes(factor, factor) : factor;
    const bool grows = (axis == channel_axis) == (toward == Toward::kChannels);
    shape[axis] = grows ? MultiplySizes(shape[axis], scale) : DivideAxis(x.shape(), axis, scale);
  }
  return {x.dtype(), shape};
}

TensorType Upscaled(const ShapeContext& ctx) { return Rescaled(ctx, "upscale_factor", Toward::kPixels); }
TensorType Downscaled(const ShapeContext& ctx) {
  return Rescaled(ctx, "downscale_factor", Toward::kChannels);
}

void DeclareUpscale(OpSchema& schema) { schema.Attr("upscale_factor", 1).Attr("data_format", "NCHW"); }
void DeclareDownscale(OpSchema& schema) { schema.Attr("downscale_factor", 1).Attr("data_format", "NCHW"); }

SCULL_REGISTER_OP(pixel_shuffle)
    .Doc("Spreads each run of upscale_factor² channels of an image over a square of pixels.")
    .With(DeclareMove<Upscaled>)
    .With(DeclareUpscale)
    .LayoutAttr("data_format")
    .GradMaker(MakeGradFromSchema)
    .InPir();
SCULL_REGISTER_OP(pixel_shuffle_grad)
    .Doc("The gradient of pixel_shuffle.")
    .Input("Out@GRAD")
    .Output("X@GRAD")
    .With(DeclareUpscale)
    .LowersTo([](Builder& b) {
      b.Become("pixel_unshuffle", {{"X", b["Out@GRAD"]}}, {{"downscale_factor", b.Attr("upscale_factor")}});
    });

SCULL_REGISTER_OP(pixel_unshuffle)
    .Doc("The inverse of pixel_shuffle.")
    .With(DeclareMove<Downscaled>)
    .With(DeclareDownscale)
    .LayoutAttr("data_format")
    .GradMaker(MakeGradFromSchema)
    .InPir();
SCULL_REGISTER_OP(pixel_unshuffle_grad)
    .Doc("The gradient of pixel_unshuffle.")
    .Input("Out@GRAD")
    .Output("X@GRAD")
    .With(DeclareDownscale)
    .LowersTo([](Builder& b) {
      b.Become("pixel_shuffle", {{"X", b["Out@GRAD"]}}, {{"upscale_factor", b.Attr("downscale_factor")}});
    });

TensorType Regrouped(const ShapeContext& ctx, Name slot, Name groups, int channel_axis) {
  CheckRank(ctx, slot, 4);
  const Tensor& x = ctx.Input(slot);
  DivideAxis(x.shape(), channel_axis, ReadFactor(ctx, groups));
  return {x.dtype(), x.shape()};
}

TensorType Shuffled(const ShapeContext& ctx) { return Regrouped(ctx, "X", "groups", ReadChannelAxis(ctx)); }
TensorType BeforeShuffling(const ShapeContext& ctx) {
  return Regrouped(ctx, "Out@GRAD", "groups", ReadChannelAxis(ctx));
}
TensorType ShuffledNchw(const ShapeContext& ctx) { return Regrouped(ctx, "X", "group", 1); }

void DeclareGroups(OpSchema& schema) {
  schema.RequiredAttr("groups", AttrType::kInt).Attr("data_format", "NCHW");
}

SCULL_REGISTER_OP(channel_shuffle)
    .Doc("Cuts an image's channels into `groups` runs, and takes one channel from each run in turn.")
    .With(DeclareMove<Shuffled>)
    .With(DeclareGroups)
    .LayoutAttr("data_format")
    .GradMaker(MakeGradFromSchema)
    .InPir();
SCULL_REGISTER_OP(channel_shuffle_grad)
    .Doc("The gradient of channel_shuffle.")
    .With(DeclareInverseMove<BeforeShuffling>)
    .With(DeclareGroups);

SCULL_REGISTER_OP(shuffle_channel)
    .Doc("channel_shuffle for NCHW images.")
    .With(DeclareMove<ShuffledNchw>)
    .Attr("group", 1)
    .LowersTo([](Builder& b) { b.Become("channel_shuffle", {}, {{"groups", b.Attr("group")}}); })
    .GradMaker(MakeGradFromSchema)
    .InPir();
SCULL_REGISTER_OP(shuffle_channel_grad)
    .Doc("The gradient of shuffle_channel.")
    .Input("Out@GRAD")
    .Output("X@GRAD")
    .Attr("group", 1)
    .LowersTo([](Builder& b) { b.Become("channel_shuffle_grad", {}, {{"groups", b.Attr("group")}}); });

}  // namespace
}  // namespace scull::operators
