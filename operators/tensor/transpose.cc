#include "operators/tensor/moves.h"

namespace scull::operators {
namespace {

// The attribute `axis`, with no negative entry.
Shape ReadPermutation(const ShapeContext& ctx, const Shape& x) {
  const Shape given(ctx.Ints("axis"));
  SCULL_CHECK(given.rank() == x.rank(), "axis must have an entry for each axis of {}, but is {}", x, given);
  Shape order;
  for (const int64_t entry : given) {
    const int axis = x.ResolveAxis(entry);
    SCULL_CHECK(std::ranges::count(order, axis) == 0, "axis {} lists axis {} twice", given, axis);
    order.Append(axis);
  }
  return order;
}

TensorType Transposed(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  Shape shape;
  for (const int64_t axis : ReadPermutation(ctx, x.shape())) shape.Append(x.shape()[static_cast<int>(axis)]);
  return {x.dtype(), shape};
}

void InferTranspose2(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  ctx.SetOutput("Out", Transposed(ctx));
  if (ctx.CountOutputs("XShape") > 0)
    ctx.SetOutput("XShape", {x.dtype(), Shape{0}.Append(x.shape()), x.lod()});
}

TensorType TransposedBack(const ShapeContext& ctx) {
  const Tensor& out = ctx.Input("Out@GRAD");
  const Shape order = ReadPermutation(ctx, out.shape());
  Shape shape = out.shape();
  for (int axis = 0; axis < out.rank(); ++axis) shape[static_cast<int>(order[axis])] = out.shape()[axis];
  CheckType(ctx, "XShape", {out.dtype(), Shape{0}.Append(shape)});
  return {out.dtype(), shape, ctx.Input("XShape").lod()};
}

// data_format changes nothing, but Paddle cannot run a transpose_grad that lacks it.
void DeclarePermutation(OpSchema& schema) {
  schema.RequiredAttr("axis", AttrType::kInts).Attr("data_format", "AnyLayout");
}

SCULL_REGISTER_OP(transpose2)
    .Doc("X with its axes in the order that `axis` lists, and no LoD. XShape is as in reshape2.")
    .Input("X")
    .Output("Out")
    .Output("XShape", kOptional | kNoGradient)
    .With(DeclarePermutation)
    .InferShape(InferTranspose2)
    .GradMaker(MakeGradFromSchema);
SCULL_REGISTER_OP(transpose2_grad)
    .Doc("The gradient of transpose2.")
    .With(DeclareInverseMove<TransposedBack>)
    .Input("XShape", kNoNeedBuffer)
    .With(DeclarePermutation);

SCULL_REGISTER_OP(transpose)
    .Doc("transpose2 without XShape.")
    .With(DeclareMove<Transposed>)
    .With(DeclarePermutation);
SCULL_REGISTER_OP(transpose_grad)
    .Doc("The gradient of transpose.")
    .With(DeclareMoveGrad<Transposed>)
    .Input("Out", kOptional | kNoNeedBuffer)
    .With(DeclarePermutation);

TensorType Flipped(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  for (const int64_t axis : ctx.Ints("axis")) x.shape().ResolveAxis(axis);
  return x.type();
}

SCULL_REGISTER_OP(flip)
    .Doc("X in reverse order along the listed axes.")
    .With(DeclareMove<Flipped>)
    .RequiredAttr("axis", AttrType::kInts)
    .GradMaker([](GradContext& ctx) {
      ctx.Append("flip", {{"X", ctx.OutputGrad("Out")}}, {{"Out", ctx.InputGrad("X")}});
    });

TensorType Rolled(const ShapeContext& ctx) {
  const size_t count = std::max<size_t>(ctx.Ints("axis").size(), 1);
  SCULL_CHECK(!ctx.IsKnown("shifts") || ctx.Ints("shifts").size() == count,
              "shifts must have {} entries, but has {}", count, ctx.Ints("shifts").size());
  return Flipped(ctx);
}

void DeclareShifts(OpSchema& schema) {
  schema.Attr("shifts", std::vector<int64_t>())
      .OverriddenBy("ShiftsTensor")
      .Attr("axis", std::vector<int64_t>());
}

SCULL_REGISTER_OP(roll)
    .Doc("Rotates X by `shifts` along the listed axes, or its elements as one row if none is listed.")
    .With(DeclareMove<Rolled>)
    .With(DeclareShifts);
SCULL_REGISTER_OP(roll_grad).Doc("The gradient of roll.").With(DeclareMoveGrad<Rolled>).With(DeclareShifts);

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

TensorType Rescaled(const ShapeContext& ctx, Name slot, Name attribute, Toward toward) {
  CheckRank(ctx, slot, 4);
  const Tensor& x = ctx.Input(slot);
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

TensorType Upscaled(const ShapeContext& ctx) { return Rescaled(ctx, "X", "upscale_factor", Toward::kPixels); }
TensorType BeforeUpscaling(const ShapeContext& ctx) {
  return Rescaled(ctx, "Out@GRAD", "upscale_factor", Toward::kChannels);
}
TensorType Downscaled(const ShapeContext& ctx) {
  return Rescaled(ctx, "X", "downscale_factor", Toward::kChannels);
}
TensorType BeforeDownscaling(const ShapeContext& ctx) {
  return Rescaled(ctx, "Out@GRAD", "downscale_factor", Toward::kPixels);
}

void DeclareUpscale(OpSchema& schema) { schema.Attr("upscale_factor", 1).Attr("data_format", "NCHW"); }
void DeclareDownscale(OpSchema& schema) { schema.Attr("downscale_factor", 1).Attr("data_format", "NCHW"); }

SCULL_REGISTER_OP(pixel_shuffle)
    .Doc("Spreads each run of upscale_factor² channels of an image over a square of pixels.")
    .With(DeclareMove<Upscaled>)
    .With(DeclareUpscale);
SCULL_REGISTER_OP(pixel_shuffle_grad)
    .Doc("The gradient of pixel_shuffle.")
    .With(DeclareInverseMove<BeforeUpscaling>)
    .With(DeclareUpscale);

SCULL_REGISTER_OP(pixel_unshuffle)
    .Doc("The inverse of pixel_shuffle.")
    .With(DeclareMove<Downscaled>)
    .With(DeclareDownscale);
SCULL_REGISTER_OP(pixel_unshuffle_grad)
    .Doc("The gradient of pixel_unshuffle.")
    .With(DeclareInverseMove<BeforeDownscaling>)
    .With(DeclareDownscale);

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
TensorType BeforeShufflingNchw(const ShapeContext& ctx) { return Regrouped(ctx, "Out@GRAD", "group", 1); }

void DeclareGroups(OpSchema& schema) {
  schema.RequiredAttr("groups", AttrType::kInt).Attr("data_format", "NCHW");
}

SCULL_REGISTER_OP(channel_shuffle)
    .Doc("Cuts an image's channels into `groups` runs, and takes one channel from each run in turn.")
    .With(DeclareMove<Shuffled>)
    .With(DeclareGroups);
SCULL_REGISTER_OP(channel_shuffle_grad)
    .Doc("The gradient of channel_shuffle.")
    .With(DeclareInverseMove<BeforeShuffling>)
    .With(DeclareGroups);

SCULL_REGISTER_OP(shuffle_channel)
    .Doc("channel_shuffle for NCHW images.")
    .With(DeclareMove<ShuffledNchw>)
    .Attr("group", 1);
SCULL_REGISTER_OP(shuffle_channel_grad)
    .Doc("The gradient of shuffle_channel.")
    .With(DeclareInverseMove<BeforeShufflingNchw>)
    .Attr("group", 1);

}  // namespace
}  // namespace scull::operators
