#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void InferHistogram(ShapeContext& ctx) {
  SCULL_CHECK(ctx.Int("bins") >= 1, "bins must be 1 or more, but is {}", ctx.Int("bins"));
  SCULL_CHECK(ctx.Float("min") <= ctx.Float("max"), "min must not exceed max, but they are {} and {}",
              ctx.Float("min"), ctx.Float("max"));
  const bool is_weighted = ctx.OptionalInput("Weight") != nullptr;
  if (is_weighted) CheckType(ctx, "Weight", ctx.Input("X").type());
  const DType dtype = is_weighted || ctx.Bool("density") ? DType::kFloat32 : DType::kInt64;
  ctx.SetOutput("Out", {dtype, {ctx.Int("bins")}});
}

void InferBincount(ShapeContext& ctx) {
  CheckIntegers(ctx, "X");
  CheckRank(ctx, "X", 1);
  SCULL_CHECK(!ctx.IsKnown("minlength") || ctx.Int("minlength") >= 0,
              "minlength must be 0 or more, but is {}", ctx.Int("minlength"));
  DType dtype = DType::kInt64;
  if (const Tensor* weights = ctx.OptionalInput("Weights")) {
    CheckType(ctx, "Weights", {weights->dtype(), ctx.Input("X").shape()});
    dtype = weights->dtype() == DType::kFloat32 ? DType::kFloat32 : DType::kFloat64;
  }
  ctx.SetOutput("Out", {dtype, {kUnknownSize}});
}

SCULL_REGISTER_OP(histogram)
    .Doc(
        "How many elements of X lie in each of `bins` equal parts of the range from `min` to `max`, both "
        "included. If those are equal, the range is that of X. For integers, they lose their fractions. Each "
        "element counts as its Weight, and `density` scales the result to an integral of 1; either gives "
        "float32.")
    .Input("X", kNoGradient)
    .Input("Weight", kOptional | kNoGradient)
    .Output("Out", kNoGradient)
    .Attr("bins", int64_t{100})
    .Attr("min", 0.0F)
    .Attr("max", 0.0F)
    .Attr("density", false)
    .InferShape(InferHistogram)
    .InPir();

SCULL_REGISTER_OP(bincount)
    .Doc(
        "How often each number from 0 up occurs in the vector X, with at least `minlength` counts. With "
        "Weights, those are added up instead, in float32 if they have that dtype and otherwise in float64.")
    .Input("X", kNoGradient)
    .Input("Weights", kOptional | kNoGradient)
    .Output("Out", kNoGradient | kSizedByKernel)
    .Attr("minlength", 0)
    .OverriddenBy("@minlength")
    .InferShape(InferBincount)
    .InPir();

}  // namespace
}  // namespace scull::operators
