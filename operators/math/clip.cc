#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void DeclareBounds(OpSchema& schema) {
  schema.RequiredAttr("min", AttrType::kFloat)
      .OverriddenBy("Min")
      .RequiredAttr("max", AttrType::kFloat)
      .OverriddenBy("Max");
}

void InferClip(ShapeContext& ctx) {
  SCULL_CHECK(!ctx.IsKnown("min") || !ctx.IsKnown("max") || ctx.Float("min") <= ctx.Float("max"),
              "min must not exceed max, but they are {} and {}", ctx.Float("min"), ctx.Float("max"));
  InferLikeX(ctx);
}

void MakeClipSecondOrder(GradContext& ctx) {
  ctx.Append("clip_grad", {{"X", ctx.Input("X")}, {"Out@GRAD", ctx.OutputGrad("X@GRAD")}},
             {{"X@GRAD", ctx.InputGrad("Out@GRAD")}});
}

void InferClipByNorm(ShapeContext& ctx) {
  SCULL_CHECK(ctx.Float("max_norm") > 0, "max_norm must be positive, but is {}", ctx.Float("max_norm"));
  InferLikeX(ctx);
}

SCULL_REGISTER_OP(clip)
    .Doc("X, held between `min` and `max`. NaN stays NaN. For integers, the bounds lose their fractions.")
    .Input("X")
    .Output("Out")
    .With(DeclareBounds)
    .InferShape(InferClip)
    .GradMaker(MakeGradFromSchema)
    .Is(kPointwise)
    .InPir();

SCULL_REGISTER_OP(clip_grad)
    .Doc("The gradient of clip, which is 0 on the bounds too.")
    .Input("X", kNoGradient)
    .Input("Out@GRAD")
    .Output("X@GRAD")
    .With(DeclareBounds)
    .InferShape(InferGradFromX)
    .GradMaker(MakeClipSecondOrder);

SCULL_REGISTER_OP(clip_by_norm)
    .Doc("X, scaled down if need be to a Euclidean norm of max_norm.")
    .Input("X")
    .Output("Out")
    .RequiredAttr("max_norm", AttrType::kFloat)
    .InferShape(InferClipByNorm)
    .InPir();

SCULL_REGISTER_OP(squared_l2_norm)
    .Doc("The sum of the squares of all elements, with shape [1].")
    .Input("X")
    .Output("Out")
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", {ctx.Input("X").dtype(), {1}}); })
    .GradOp(Gradient::kFromInputs)
    .InPir();

}  // namespace
}  // namespace scull::operators
