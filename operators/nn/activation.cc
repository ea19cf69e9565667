#include <cmath>

#include "framework/compose.h"
#include "operators/complex_dtypes.h"
#include "operators/nn/prelu_shape.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void DeclareActivation(OpSchema& schema) {
  schema.Input("X").Output("Out").Is(kPointwise).InferShape(InferLikeX).GradMaker(MakeGradFromSchema);
}

void DeclareGradFromOut(OpSchema& schema) {
  schema.Input("Out").Input("Out@GRAD").Output("X@GRAD").InferShape(InferGradFromOut);
}

void DeclareGradFromX(OpSchema& schema) {
  schema.Input("X").Input("Out@GRAD").Output("X@GRAD").InferShape(InferGradFromX);
}

// Only Paddle's kernels read Out.
void DeclareGradFromBoth(OpSchema& schema) {
  schema.With(DeclareGradFromX).Input("Out", kOptional | kNoNeedBuffer);
}

void DeclareZeroGrad(OpSchema& schema) {
  schema.Input("Out@GRAD")
      .Output("X@GRAD")
      .LowersTo([](Builder& b) { b.Become("fill_any_like", {{"X", b["Out@GRAD"]}}); })
      .GradMaker([](GradContext& /*ctx*/) {});  // Zeros pass nothing back.
}

// Each grad op multiplies Out@GRAD by a slope, which it computes from the input in `slot`.
void PassThroughSlope(GradContext& ctx, const std::string& slot) {
  ctx.Append(ctx.type(), {{slot, ctx.Input(slot)}, {"Out@GRAD", ctx.OutputGrad("X@GRAD")}},
             {{"X@GRAD", ctx.InputGrad("Out@GRAD")}});
}

// For functions made of straight pieces, whose slope changes in steps.
void DeclareStepsFromOut(OpSchema& schema) {
  schema.Input("Out", kNoGradient)
      .Input("Out@GRAD")
      .Output("X@GRAD")
      .InferShape(InferGradFromOut)
      .GradMaker([](GradContext& ctx) { PassThroughSlope(ctx, "Out"); });
}

void DeclareStepsFromX(OpSchema& schema) {
  schema.Input("X", kNoGradient)
      .Input("Out@GRAD")
      .Output("X@GRAD")
      .InferShape(InferGradFromX)
      .GradMaker([](GradContext& ctx) { PassThroughSlope(ctx, "X"); });
}

// `bend` is the derivative of the slope by that input.
void MakeSecondOrder(GradContext& ctx, const std::string& slot, Value bend) {
  PassThroughSlope(ctx, slot);
  ctx.AddGrad(slot, bend * (ctx.Grad("X@GRAD") * ctx["Out@GRAD"]));
}

void InferFloat(ShapeContext& ctx) {
  TensorType result = ctx.Input("X").type();
  if (!IsFloat(PartOf(result.dtype))) result.dtype = DType::kFloat32;
  ctx.SetOutput("Out", std::move(result));
}

void InferAbs(ShapeContext& ctx) {
  ctx.SetOutput("Out", {PartOf(ctx.Input("X").dtype()), ctx.Input("X").shape()});
}

void InferPow(ShapeContext& ctx) {
  SCULL_CHECK(IsFloat(ctx.Input("X").dtype()) || std::abs(ctx.Float("factor")) <= INT32_MAX,
              "for integers, factor must fit int32, but is {}", ctx.Float("factor"));
  InferLikeX(ctx);
}

void InferPrelu(ShapeContext& ctx) {
  CheckSameDType(ctx, "X", "Alpha");
  const int64_t count = ReadSlopesShape(ctx).Count();
  SCULL_CHECK(Agree(ctx.Input("Alpha").size(), count),
              "in the mode '{}', Alpha must have {} elements for X of shape {}, but has shape {}",
              ctx.String("mode"), count, ctx.Input("X").shape(), ctx.Input("Alpha").shape());
  InferLikeX(ctx);
}

SCULL_REGISTER_OP(relu)
    .Doc("X where it is positive, and otherwise 0. As in Paddle, NaN gives 0.")
    .With(DeclareActivation)
    .InPir();
SCULL_REGISTER_OP(relu_grad).Doc("The gradient of relu.").With(DeclareStepsFromOut);

SCULL_REGISTER_OP(tanh).Doc("The hyperbolic tangent of each element.").With(DeclareActivation).InPir();
SCULL_REGISTER_OP(tanh_grad)
    .Doc("The gradient of tanh.")
    .With(DeclareGradFromOut)
    .GradMaker([](GradContext& ctx) { MakeSecondOrder(ctx, "Out", ctx["Out"] * -2); });

SCULL_REGISTER_OP(sigmoid).Doc("1 / (1 + exp(-X)).").With(DeclareActivation).InPir();
SCULL_REGISTER_OP(sigmoid_grad)
    .Doc("The gradient of sigmoid.")
    .With(DeclareGradFromOut)
    .GradMaker([](GradContext& ctx) { MakeSecondOrder(ctx, "Out", ctx["Out"] * -2 + 1); });

SCULL_REGISTER_OP(sqrt).Doc("The square root of each element.").With(DeclareActivation).InPir();
SCULL_REGISTER_OP(sqrt_grad)
    .Doc("The gradient of sqrt.")
    .With(DeclareGradFromOut)
    .GradMaker([](GradContext& ctx) {
      MakeSecondOrder(ctx, "Out", FullLike(ctx["Out"], -0.5) / (ctx["Out"] * ctx["Out"]));
    });

SCULL_REGISTER_OP(square)
    .Doc("The square of each element.")
    .With(DeclareActivation)
    .LowersTo([](Builder& b) { b.Set("Out", b["X"] * b["X"]); })
    .InPir();
SCULL_REGISTER_OP(square_grad)
    .Doc("The gradient of square.")
    .With(DeclareGradFromX)
    .GradMaker([](GradContext& ctx) { MakeSecondOrder(ctx, "X", FullLike(ctx["X"], 2)); });

SCULL_REGISTER_OP(sign)
    .Doc("-1, 0 or 1, as X is negative, zero or positive. NaN stays NaN. No gradient passes.")
    .Input("X", kNoGradient)
    .Output("Out", kNoGradient)
    .InferShape(InferLikeX)
    .Is(kPointwise)
    .InPir();

SCULL_REGISTER_OP(prelu)
    .Doc(
        "X where it is positive, and otherwise Alpha * X. By `mode`, Alpha has one slope for all, one for "
        "each channel, or one for each element of a row of X.")
    .Input("X")
    .Input("Alpha")
    .Attr("mode", "all")
    .Attr("data_format", "NCHW")
    .Output("Out")
    .LayoutAttr("data_format")
    .InferShape(InferPrelu)
    .GradOp(Gradient::kFromInputs)
    .InPir();

// An op and its gradient. What follows `declare_grad` declares the attributes of both.
#define SCULL_REGISTER_FUNCTION(type, doc, declare_grad, ...)                                      \
  SCULL_REGISTER_OP(type##_grad).Doc("The gradient of " #type ".").With(declare_grad) __VA_ARGS__; \
  SCULL_REGISTER_OP(type).Doc(doc).With(DeclareActivation) __VA_ARGS__

SCULL_REGISTER_FUNCTION(relu6, "X, held between 0 and `threshold`.", DeclareStepsFromOut,
                        .Attr("threshold", 6.0F))
    .InPir();
SCULL_REGISTER_FUNCTION(brelu, "X, held between t_min and t_max.", DeclareStepsFromX,
                        .Attr("t_min", 0.0F).Attr("t_max", 24.0F))
    .InPir("hardtanh");
SCULL_REGISTER_FUNCTION(leaky_relu, "alpha * X where X is negative, and otherwise X.", DeclareStepsFromX,
                        .Attr("alpha", 0.02F))
    .InPir({.renamed = {{"negative_slope", "alpha"}}});
SCULL_REGISTER_FUNCTION(thresholded_relu, "X where it exceeds `threshold`, and otherwise 0.",
                        DeclareStepsFromX, .Attr("threshold", 1.0F))
    .FixedAttr("value", 0.0F)
    .InPir();
SCULL_REGISTER_FUNCTION(hard_shrink, "0 where X is within `threshold` of it, and otherwise X.",
                        DeclareStepsFromX, .Attr("threshold", 0.5F))
    .InPir("hardshrink");
SCULL_REGISTER_FUNCTION(softshrink, "X, moved towards 0 by up to `lambda`.", DeclareStepsFromX,
                        .Attr("lambda", 0.5F))
    .InPir({.renamed = {{"threshold", "lambda"}}});
SCULL_REGISTER_FUNCTION(hard_sigmoid, "slope * X + offset, held between 0 and 1.", DeclareStepsFromOut,
                        .Attr("slope", 0.2F).Attr("offset", 0.5F))
    .InPir("hardsigmoid");
SCULL_REGISTER_FUNCTION(hard_swish, "X * min(max(X + offset, 0), threshold) / scale.", DeclareGradFromX,
                        .Attr("threshold", 6.0F).Attr("scale", 6.0F).Attr("offset", 3.0F))
    .InPir("hardswish");
SCULL_REGISTER_FUNCTION(silu, "X * sigmoid(X).", DeclareGradFromBoth).InPir();
SCULL_REGISTER_FUNCTION(swish, "X * sigmoid(beta * X).", DeclareGradFromX, .Attr("beta", 1.0F)).InPir();
SCULL_REGISTER_FUNCTION(
    gelu, "X times the normal distribution function of X, or with `approximate` its usual likeness in tanh.",
    DeclareGradFromX, .Attr("approximate", false))
    .InPir();
SCULL_REGISTER_FUNCTION(elu, "alpha * (exp(X) - 1) where X is negative, and otherwise X.",
                        DeclareGradFromBoth, .Attr("alpha", 1.0F))
    .InPir();
SCULL_REGISTER_FUNCTION(celu, "alpha * (exp(X / alpha) - 1) where X is negative, and otherwise X.",
                        DeclareGradFromX, .Attr("alpha", 1.0F))
    .InPir();
SCULL_REGISTER_FUNCTION(selu, "scale * elu(X).", DeclareGradFromOut,
                        .Attr("scale", 1.0507009873554805F).Attr("alpha", 1.6732632423543772F))
    .InPir();
SCULL_REGISTER_FUNCTION(logsigmoid, "log(sigmoid(X)).", DeclareGradFromX).InPir();
SCULL_REGISTER_FUNCTION(softplus, "log(1 + exp(beta * X)) / beta, or X where beta * X exceeds `threshold`.",
                        DeclareGradFromX, .Attr("beta", 1.0F).Attr("threshold", 20.0F))
    .FixedAttr("fuse_activation_type", "")
    .IgnoredAttrs({"fuse_activation_alpha", "fuse_activation_beta", "fuse_activation_scale"})
    .InPir();
SCULL_REGISTER_FUNCTION(soft_relu, "log(1 + exp(X)), with X held within `threshold` of 0.",
                        DeclareGradFromOut, .Attr("threshold", 40.0F))
    .InPir();
SCULL_REGISTER_FUNCTION(mish, "X * tanh(softplus(X)), with this `threshold`.", DeclareGradFromX,
                        .Attr("threshold", 20.0F))
    .InPir({.renamed = {{"lambda", "threshold"}}});
SCULL_REGISTER_FUNCTION(softsign, "X / (1 + abs(X)).", DeclareGradFromX).InPir();
SCULL_REGISTER_FUNCTION(tanh_shrink, "X - tanh(X).", DeclareGradFromX)
    .LowersTo([](Builder& b) { b.Set("Out", b["X"] - b.Call("tanh", b["X"])); })
    .InPir();
SCULL_REGISTER_FUNCTION(stanh, "scale_b * tanh(scale_a * X).", DeclareGradFromX,
                        .Attr("scale_a", 0.67F).Attr("scale_b", 1.7159F))
    .InPir();
SCULL_REGISTER_FUNCTION(logit, "log(X / (1 - X)). Unless eps is 0, X is first held between eps and 1 - eps.",
                        DeclareGradFromX, .Attr("eps", 1e-6F))
    .InPir();
SCULL_REGISTER_FUNCTION(abs, "The magnitude of each element. As in Paddle, the LoD is dropped.",
                        DeclareStepsFromX)
    .InferShape(InferAbs)
    .InPir();
SCULL_REGISTER_FUNCTION(
    pow, "X to the power of `factor`, as in elementwise_pow. For integers, that loses its fraction.",
    DeclareGradFromX, .Attr("factor", 1.0F).OverriddenBy("FactorTensor"))
    .InferShape(InferPow)
    .InPir({.renamed = {{"y", "factor"}}});
SCULL_REGISTER_FUNCTION(reciprocal, "1 / X.", DeclareGradFromOut).InPir();
SCULL_REGISTER_FUNCTION(rsqrt, "1 / sqrt(X).", DeclareGradFromOut).InPir();
SCULL_REGISTER_FUNCTION(exp, "e to the power of X. Integers give float32.", DeclareGradFromOut)
    .InferShape(InferFloat)
    .InPir();
SCULL_REGISTER_FUNCTION(expm1, "exp(X) - 1. Integers give float32.", DeclareGradFromOut)
    .InferShape(InferFloat)
    .InPir();
SCULL_REGISTER_FUNCTION(log, "The natural logarithm. Integers give float32.", DeclareGradFromX)
    .InferShape(InferFloat)
    .InPir();
SCULL_REGISTER_FUNCTION(log2, "The logarithm to base 2. Integers give float32.", DeclareGradFromX)
    .InferShape(InferFloat)
    .InPir();
SCULL_REGISTER_FUNCTION(log10, "The logarithm to base 10. Integers give float32.", DeclareGradFromX)
    .InferShape(InferFloat)
    .InPir();
SCULL_REGISTER_FUNCTION(log1p, "log(1 + X). Integers give float32.", DeclareGradFromX)
    .InferShape(InferFloat)
    .InPir();
SCULL_REGISTER_FUNCTION(erf, "The error function.", DeclareGradFromX).InPir();
SCULL_REGISTER_FUNCTION(sin, "The sine.", DeclareGradFromX).InPir();
SCULL_REGISTER_FUNCTION(cos, "The cosine.", DeclareGradFromX).InPir();
SCULL_REGISTER_FUNCTION(tan, "The tangent.", DeclareGradFromX).InPir();
SCULL_REGISTER_FUNCTION(asin, "The inverse sine.", DeclareGradFromX).InPir();
SCULL_REGISTER_FUNCTION(acos, "The inverse cosine.", DeclareGradFromX).InPir();
SCULL_REGISTER_FUNCTION(atan, "The inverse tangent.", DeclareGradFromX).InPir();
SCULL_REGISTER_FUNCTION(sinh, "The hyperbolic sine.", DeclareGradFromX).InPir();
SCULL_REGISTER_FUNCTION(cosh, "The hyperbolic cosine.", DeclareGradFromX).InPir();
SCULL_REGISTER_FUNCTION(asinh, "The inverse hyperbolic sine.", DeclareGradFromX).InPir();
SCULL_REGISTER_FUNCTION(acosh, "The inverse hyperbolic cosine.", DeclareGradFromX).InPir();
SCULL_REGISTER_FUNCTION(atanh, "The inverse hyperbolic tangent.", DeclareGradFromX).InPir();
SCULL_REGISTER_FUNCTION(ceil, "X, rounded up.", DeclareZeroGrad).InPir();
SCULL_REGISTER_FUNCTION(floor, "X, rounded down.", DeclareZeroGrad).InPir();
SCULL_REGISTER_FUNCTION(round, "X, rounded to the nearest whole number. Halves go away from 0.",
                        DeclareZeroGrad)
    .FixedAttr("decimals", 0)
    .InPir()
    .InPir({.name = "rint", .implied = {{"decimals", 0}}});
SCULL_REGISTER_FUNCTION(trunc, "X without its fraction.", DeclareZeroGrad).InPir();

}  // namespace
}  // namespace scull::operators
