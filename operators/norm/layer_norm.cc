#include "operators/image/image_shapes.h"
#include "operators/shape_rules.h"
#include "operators/unread_inputs.h"

// layer_norm, and the other ops that take their statistics within one example.
namespace scull::operators {
namespace {

// Checks what the family shares. Scale and Bias have `count` elements.
void CheckOperands(const ShapeContext& ctx, int64_t count) {
  SCULL_CHECK(ctx.Float("epsilon") >= 0, "epsilon must be at least 0, but is {}", ctx.Float("epsilon"));
  for (const Name slot : {Name("Scale"), Name("Bias")}) {
    if (ctx.OptionalInput(slot) != nullptr) CheckType(ctx, slot, {ctx.Input("X").dtype(), {count}});
  }
}

// Returns the shape of the statistics.
Shape CheckLayers(const ShapeContext& ctx) {
  const Shape& shape = ctx.Input("X").shape();
  const int64_t axis = ctx.Int("begin_norm_axis");
  SCULL_CHECK(axis >= 0 && axis < shape.rank(), "begin_norm_axis is {}, but X has shape {}", axis, shape);
  CheckOperands(ctx, shape.Count(static_cast<int>(axis), shape.rank()));
  return shape.Slice(0, static_cast<int>(axis));
}

void InferLayerNorm(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const TensorType per_row{x.dtype(), CheckLayers(ctx)};
  ctx.SetOutput("Y", x.type());
  ctx.SetOutput("Mean", per_row);
  ctx.SetOutput("Variance", per_row);
}

// Paddle's grad op overlooks Scale unless it also writes Scale's gradient.
void MakeLayerNormGrad(GradContext& ctx) {
  const bool is_frozen = !ctx.Input("Scale").empty() && !ctx.WantsInputGrad("Scale");
  SlotMap inputs{
      {"Mean", ctx.Output("Mean")}, {"Variance", ctx.Output("Variance")}, {"Y@GRAD", ctx.OutputGrad("Y")}};
  for (const char* slot : {"X", "Scale", "Bias"}) inputs[slot] = ctx.Input(slot);
  ctx.Append("layer_norm_grad", inputs,
             {{"X@GRAD", ctx.InputGrad("X")},
              {"Scale@GRAD", is_frozen ? ctx.Temporary() : ctx.InputGrad("Scale")},
              {"Bias@GRAD", ctx.InputGrad("Bias")}});
}

void InferGroupNorm(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const int64_t channels = x.shape()[internal::ChannelAxis(ctx)];
  const int64_t groups = ctx.Int("groups");
  SCULL_CHECK(groups > 0 && (channels == kUnknownSize || channels % groups == 0),
              "X's {} channels do not divide into {} groups", channels, groups);
  CheckOperands(ctx, channels);
  ctx.SetOutput("Y", x.type());
  ctx.SetOutput("Mean", {x.dtype(), {x.shape()[0], groups}});
  ctx.SetOutput("Variance", {x.dtype(), {x.shape()[0], groups}});
}

void InferInstanceNorm(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  SCULL_CHECK(x.rank() >= 2 && x.rank() <= 5, "X must have a rank from 2 to 5, but has shape {}", x.shape());
  CheckOperands(ctx, x.shape()[1]);
  ctx.SetOutput("Y", x.type());
  ctx.SetOutput("SavedMean", {x.dtype(), {x.shape().Count(0, 2)}});
  ctx.SetOutput("SavedVariance", {x.dtype(), {x.shape().Count(0, 2)}});
}

void DeclareOperands(OpSchema& schema) {
  schema.Input("X").Input("Scale", kOptional).Input("Bias", kOptional).Attr("epsilon", 1e-5F);
}

SCULL_REGISTER_OP(layer_norm)
    .Doc(
        "(X - mean) / sqrt(variance + epsilon) * Scale + Bias, with the mean and the biased variance over "
        "the axes from begin_norm_axis on. Scale and Bias are flat, and have an element for each position on "
        "those axes.")
    .With(DeclareOperands)
    .Output("Y")
    .Output("Mean", kOptional | kNoGradient)
    .Output("Variance", kOptional | kNoGradient)
    .Attr("begin_norm_axis", 1)
    .InferShape(InferLayerNorm)
    .GradMaker(MakeLayerNormGrad)
    .GradOp(Gradient::kFromInputs, [](OpSchema& grad) { DeclareUnread(grad, {"Mean", "Variance"}); })
    .InPir();

SCULL_REGISTER_OP(group_norm)
    .Doc(
        "(X - mean) / sqrt(variance + epsilon) * Scale + Bias, with the mean and the biased variance of each "
        "group of channels in each example. Scale and Bias have an element for each channel.")
    .With(DeclareOperands)
    .Output("Y")
    .Output("Mean", kOptional | kNoGradient)
    .Output("Variance", kOptional | kNoGradient)
    .RequiredAttr("groups", AttrType::kInt)
    .Attr("data_layout", "NCHW")
    .InferShape(InferGroupNorm)
    .GradOp(Gradient::kFromInputs, [](OpSchema& grad) { DeclareUnread(grad, {"Y", "Mean", "Variance"}); })
    .InPir({.renamed = {{"data_format", "data_layout"}}});

SCULL_REGISTER_OP(instance_norm)
    .Doc("group_norm for NCHW, with a group for each channel. SavedVariance is 1 / sqrt(variance + epsilon).")
    .With(DeclareOperands)
    .Output("Y")
    .Output("SavedMean", kOptional | kNoGradient)
    .Output("SavedVariance", kOptional | kNoGradient)
    .FixedAttr("data_format", "NCHW")
    .IgnoredAttrs({"momentum"})
    .InferShape(InferInstanceNorm)
    .GradOp(Gradient::kFromInputs,
            [](OpSchema& grad) { DeclareUnread(grad, {"SavedMean", "SavedVariance"}); })
    .InPir();

}  // namespace
}  // namespace scull::operators
