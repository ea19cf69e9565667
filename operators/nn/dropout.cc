#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void DeclareAttrs(OpSchema& schema) {
  schema.Attr("dropout_prob", 0.5F)
      .OverriddenBy("@dropout_prob")
      .Attr("is_test", false)
      .Attr("dropout_implementation", "downgrade_in_infer")
      .Attr("fix_seed", false)
      .Attr("seed", 0);
}

void CheckAttrs(const ShapeContext& ctx) {
  const double probability = ctx.Float("dropout_prob");
  SCULL_CHECK(probability >= 0 && probability <= 1, "dropout_prob must be from 0 to 1, but is {}",
              probability);
  const std::string& mode = ctx.String("dropout_implementation");
  SCULL_CHECK(mode == "downgrade_in_infer" || mode == "upscale_in_train",
              "dropout_implementation must be downgrade_in_infer or upscale_in_train, but is '{}'", mode);
}

void Infer(ShapeContext& ctx) {
  CheckAttrs(ctx);
  InferLikeX(ctx);
  ctx.SetOutput("Mask", {DType::kUInt8, ctx.Input("X").shape()});
}

void InferGrad(ShapeContext& ctx) {
  CheckAttrs(ctx);
  const Tensor& grad = ctx.Input("Out@GRAD");
  CheckType(ctx, "Mask", {DType::kUInt8, grad.shape()});
  ctx.SetOutput("X@GRAD", grad.type());
}

// In test mode the op only scales, so it is its own gradient and needs no mask.
void MakeGrad(GradContext& ctx) {
  if (!ctx.Bool("is_test")) return MakeGradFromSchema(ctx);
  ctx.Append("dropout", {{"X", ctx.OutputGrad("Out")}},
             {{"Out", ctx.InputGrad("X")}, {"Mask", ctx.Temporary()}});
}

void MakeSecondOrder(GradContext& ctx) {
  ctx.Append("dropout_grad", {{"Mask", ctx.Input("Mask")}, {"Out@GRAD", ctx.OutputGrad("X@GRAD")}},
             {{"X@GRAD", ctx.InputGrad("Out@GRAD")}});
}

SCULL_REGISTER_OP(dropout)
    .Doc(
        "Zeroes each element with probability dropout_prob; Mask is 1 for those that stay. With is_test, all "
        "stay. upscale_in_train divides by 1 - dropout_prob in training; downgrade_in_infer multiplies by it "
        "in test mode. A seed other than 0, from Seed or with fix_seed, gives Paddle's mask on every run.")
    .Input("X")
    .Output("Out")
    .Output("Mask", kOptional | kNoGradient)
    .With(DeclareAttrs)
    .OverriddenBy("Seed")
    .InferShape(Infer)
    .GradMaker(MakeGrad)
    .Is(kRandom | kHasTrainingMode)
    .InPir({.operands = {"X", "Seed", "dropout_prob"},
            .renamed = {{"p", "dropout_prob"}, {"mode", "dropout_implementation"}}});

SCULL_REGISTER_OP(dropout_grad)
    .Doc("The gradient of dropout.")
    .Input("Out@GRAD")
    .Input("Mask", kNoGradient)
    .Output("X@GRAD")
    .With(DeclareAttrs)
    .InferShape(InferGrad)
    .GradMaker(MakeSecondOrder);

}  // namespace
}  // namespace scull::operators
