#include "operators/costs.h"
#include "operators/image/image_shapes.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void DeclareOperands(OpSchema& schema) {
  schema.Input("Input")
      .Input("Filter")
      .Attr("strides", std::vector{1, 1})
      .Attr("paddings", std::vector{0, 0})
      .Attr("padding_algorithm", "EXPLICIT")
      .Attr("dilations", std::vector{1, 1})
      .Attr("groups", 1)
      .Attr("data_format", "NCHW")
      .FixedAttr("fuse_activation", "")
      .FixedAttr("fuse_brelu", false)
      .FixedAttr("fuse_eltwise", false)
      .FixedAttr("fuse_relu", false)
      .FixedAttr("fuse_relu_before_depthwise_conv", false)
      .FixedAttr("fuse_residual_connection", false)
      .IgnoredAttrs({"exhaustive_search", "workspace_size_MB", "fuse_alpha", "fuse_beta",
                     "fuse_brelu_threshold", "Scale_in", "Scale_in_eltwise", "Scale_out", "Scale_weights"});
}

TensorType ResultType(const ShapeContext& ctx) {
  CheckSameDType(ctx, "Input", "Filter");
  return {ctx.Input("Input").dtype(), internal::ConvShape(ctx).output.shape()};
}

void Infer(ShapeContext& ctx) { ctx.SetOutput("Output", ResultType(ctx)); }

void InferGrad(ShapeContext& ctx) {
  CheckType(ctx, "Output@GRAD", ResultType(ctx));
  ctx.SetOutput("Input@GRAD", ctx.Input("Input").type());
  ctx.SetOutput("Filter@GRAD", ctx.Input("Filter").type());
}

// The op is linear in each operand. So the second order is the op and its gradient again, with one operand
// replaced by what flows back to its gradient.
void MakeSecondOrder(GradContext& ctx) {
  const std::string forward = ctx.type().substr(0, ctx.type().rfind("_grad"));
  const auto replace = [&](const std::string& replaced, const std::string& kept) {
    if (!ctx.HasOutputGrad(replaced + "@GRAD")) return;
    SlotMap operands{{replaced, ctx.OutputGrad(replaced + "@GRAD")}, {kept, ctx.Input(kept)}};
    ctx.Append(forward, operands, {{"Output", ctx.InputGrad("Output@GRAD")}});
    operands["Output@GRAD"] = ctx.Input("Output@GRAD");
    ctx.Append(ctx.type(), operands, {{kept + "@GRAD", ctx.InputGrad(kept)}});
  };
  replace("Input", "Filter");
  replace("Filter", "Input");
}

void DeclareForward(OpSchema& schema) {
  schema.With(DeclareOperands)
      .Output("Output")
      .InferShape(Infer)
      .GradMaker(MakeGradFromSchema)
      .LayoutAttr("data_format")
      .Cost(CountFilterProducts);
}

void DeclareGrad(OpSchema& schema) {
  schema.With(DeclareOperands)
      .Input("Output@GRAD")
      .Output("Input@GRAD", kOptional)
      .Output("Filter@GRAD", kOptional)
      .InferShape(InferGrad)
      .GradMaker(MakeSecondOrder);
}

SCULL_REGISTER_OP(conv2d)
    .Doc(
        "Slides Filter [M, C / groups, height, width] over images of C channels, to give images of M. Each "
        "group of output channels reads its own group of input channels. paddings is [vertical, horizontal] "
        "or [top, bottom, left, right]. padding_algorithm VALID pads nothing; SAME pads so that there is an "
        "output for each stride, and ignores dilations. data_format is NCHW, NHWC or AnyLayout, which means "
        "NCHW.")
    .With(DeclareForward);

SCULL_REGISTER_OP(conv2d_grad).Doc("The gradient of conv2d.").With(DeclareGrad);

SCULL_REGISTER_OP(depthwise_conv2d)
    .Doc("conv2d, under the name that Paddle gives it when each input channel is a group.")
    .With(DeclareForward)
    .LowersTo([](Builder& b) { b.Become("conv2d"); });

SCULL_REGISTER_OP(depthwise_conv2d_grad)
    .Doc("The gradient of depthwise_conv2d.")
    .With(DeclareGrad)
    .LowersTo([](Builder& b) { b.Become("conv2d_grad"); });

}  // namespace
}  // namespace scull::operators
