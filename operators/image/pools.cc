#include "operators/image/volumes.h"
#include "operators/shape_rules.h"
#include "operators/unread_inputs.h"

// The relatives of pool2d.
namespace scull::operators {
namespace {

using internal::Volumes;

void InferPool3d(ShapeContext& ctx) {
  const std::string& type = ctx.String("pooling_type");
  SCULL_CHECK(type == "max" || type == "avg", "pooling_type must be max or avg, but is '{}'", type);
  const Tensor& x = ctx.Input("X");
  ctx.SetOutput("Out", {x.dtype(), internal::PooledVolumes(ctx, 3).OutputShape(), x.lod()});
}

void InferLpPool(ShapeContext& ctx) {
  SCULL_CHECK(ctx.Float("norm_type") != 0, "norm_type must not be 0");
  ctx.SetOutput("Out", {ctx.Input("X").dtype(), internal::PooledVolumes(ctx, 2).OutputShape()});
}

template <int kAxes>
void InferMaxPool(ShapeContext& ctx) {
  const Shape shape = internal::PooledVolumes(ctx, kAxes).OutputShape();
  ctx.SetOutput("Out", {ctx.Input("X").dtype(), shape});
  ctx.SetOutput("Mask", {DType::kInt32, shape});
}

template <int kAxes>
void InferFractionalPool(ShapeContext& ctx) {
  const double shift = ctx.Float("random_u");
  SCULL_CHECK(shift >= 0 && shift < 1, "random_u must be at least 0 and below 1, but is {}", shift);
  const Shape shape = internal::FractionalVolumes(ctx, kAxes).OutputShape();
  ctx.SetOutput("out", {ctx.Input("x").dtype(), shape});
  ctx.SetOutput("mask", {DType::kInt32, shape});
}

template <int kAxes>
void InferUnpool(ShapeContext& ctx) {
  const Volumes volumes(
      ctx, "X", kAxes, ctx.String("data_format"), [&](internal::ImageAxis axis, int64_t windows) {
        if (!ctx.IsKnown("output_size")) return internal::Slide{.outputs = kUnknownSize};
        int64_t side = Entry(ctx, "output_size", axis, 0);
        if (side == 0 && windows == kUnknownSize) side = kUnknownSize;
        if (side == 0 && windows > 0) {
          const int64_t span =
              (windows - 1) * PositiveEntry(ctx, "strides", axis) + PositiveEntry(ctx, "ksize", axis);
          side = internal::InRange(span - 2 * Entry(ctx, "paddings", axis, 0), 1, "a side of Out");
        }
        return internal::Slide{.outputs = side};
      });
  SCULL_CHECK(!volumes.channels_last, "the channels must come first, but data_format is {}",
              ctx.String("data_format"));
  CheckIntegers(ctx, "Indices");
  CheckType(ctx, "Indices", {ctx.Input("Indices").dtype(), ctx.Input("X").shape()});
  ctx.SetOutput("Out", {ctx.Input("X").dtype(), volumes.OutputShape()});
}

template <int kAxes>
void DeclareWindows(OpSchema& schema) {
  schema.Input("X")
      .Output("Out")
      .RequiredAttr("ksize", AttrType::kInts)
      .Attr("strides", std::vector(kAxes, 1))
      .Attr("paddings", std::vector(kAxes, 0))
      .Attr("data_format", kAxes == 2 ? "NCHW" : "NCDHW");
}

void DeclareModes(OpSchema& schema) {
  schema.Attr("padding_algorithm", "EXPLICIT")
      .Attr("global_pooling", false)
      .Attr("adaptive", false)
      .Attr("ceil_mode", false);
}

template <int kAxes>
void DeclarePool(OpSchema& schema) {
  schema.With(DeclareWindows<kAxes>).With(DeclareModes);
}

template <int kAxes>
void DeclareMaxPool(OpSchema& schema) {
  schema.With(DeclarePool<kAxes>)
      .Output("Mask", kOptional | kNoGradient)
      .GradOp(Gradient::kFromInputs, [](OpSchema& grad) { grad.Input("Mask", kNoGradient); })
      .IgnoredAttrs({"pooling_type", "exclusive"})
      .InferShape(InferMaxPool<kAxes>)
      .InPir({.renamed = {{"kernel_size", "ksize"}}});
}

template <int kAxes>
void DeclareFractionalPool(OpSchema& schema) {
  schema.Input("x")
      .Output("out")
      .Output("mask", kOptional)
      .RequiredAttr("output_size", AttrType::kInts)
      .Attr("kernel_size", std::vector(kAxes, 0))
      .Attr("random_u", 0.0F)
      .IgnoredAttrs({"return_mask"})
      .InferShape(InferFractionalPool<kAxes>)
      .Is(kRandom)
      .InPir();
}

template <int kAxes>
void DeclareUnpool(OpSchema& schema) {
  schema.With(DeclareWindows<kAxes>)
      .Input("Indices", kNoGradient)
      .IgnoredAttrs({"unpooling_type"})
      .InferShape(InferUnpool<kAxes>)
      .GradOp(Gradient::kLinear, [](OpSchema& grad) { DeclareUnread(grad, {"Out"}); })
      .Attr("output_size", std::vector(kAxes, 0));
}

SCULL_REGISTER_OP(pool3d)
    .Doc("pool2d for volumes, whose data_format is NCDHW or NDHWC.")
    .With(DeclarePool<3>)
    .RequiredAttr("pooling_type", AttrType::kString)
    .Attr("exclusive", true)
    .InferShape(InferPool3d)
    .GradOp(Gradient::kFromResult)
    .InPir({.renamed = {{"kernel_size", "ksize"}}});

// With the names that the other pools have.
SCULL_REGISTER_OP(private_lp_pool2d)
    .With(DeclarePool<2>)
    .RequiredAttr("norm_type", AttrType::kFloat)
    .InferShape(InferLpPool);

SCULL_REGISTER_OP(lp_pool2d)
    .Doc("For each window of pool2d, whose ksize is kernel_size, sum(x ^ norm_type) ^ (1 / norm_type).")
    .Input("x")
    .Output("out")
    .RequiredAttr("kernel_size", AttrType::kLongs)
    .RequiredAttr("norm_type", AttrType::kFloat)
    .Attr("strides", std::vector<int64_t>{1, 1})
    .Attr("paddings", std::vector<int64_t>{0, 0})
    .Attr("data_format", "NCHW")
    .With(DeclareModes)
    .IgnoredAttrs({"pooling_type", "exclusive"})
    .LowersTo([](Builder& b) {
      b.Become("private_lp_pool2d", {{"X", b["x"]}}, {{"ksize", b.Attr("kernel_size")}});
    })
    .InPir();

SCULL_REGISTER_OP(max_pool2d_with_index)
    .Doc("The max of pool2d, and as Mask the position in its image of each window's first maximum.")
    .With(DeclareMaxPool<2>);
SCULL_REGISTER_OP(max_pool3d_with_index).Doc("max_pool2d_with_index for volumes.").With(DeclareMaxPool<3>);

SCULL_REGISTER_OP(fractional_max_pool2d)
    .Doc(
        "As max_pool2d_with_index, with output_size windows whose starts are rounded from even steps. "
        "random_u "
        "shifts the rounding, and is drawn in each run if it is 0. With a kernel_size of 0, each window "
        "reaches "
        "to the next.")
    .With(DeclareFractionalPool<2>);
SCULL_REGISTER_OP(fractional_max_pool3d)
    .Doc("fractional_max_pool2d for volumes.")
    .With(DeclareFractionalPool<3>);

SCULL_REGISTER_OP(unpool)
    .Doc(
        "Undoes max_pool2d_with_index: NCHW images of zeros, with each element of X at the position that "
        "Indices gives it. Of several in one place, the last stays. A side whose output_size is 0 is the "
        "smallest that has X's windows.")
    .With(DeclareUnpool<2>)
    .OverriddenBy("@output_size")
    .OverriddenBy("@output_size[]", kList)
    .InPir({.renamed = {{"padding", "paddings"}}, .implied = {{"unpooling_type", "max"}}});
SCULL_REGISTER_OP(unpool3d).Doc("unpool for NCDHW volumes.").With(DeclareUnpool<3>).InPir();

}  // namespace
}  // namespace scull::operators
