#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  CheckRank(ctx, "Indices", 2);
  CheckIntegers(ctx, "Indices");
  CheckIntegers(ctx, "Label");
  const int64_t rows = ctx.Input("Indices").shape()[0];
  const Shape& label = ctx.Input("Label").shape();
  SCULL_CHECK(Agree(label, {rows, 1}) || Agree(label, Shape{rows}),
              "Label must have one entry for each of the {} rows of Indices, but has shape {}", rows, label);
  ctx.SetOutput("Accuracy", {DType::kFloat32});
  ctx.SetOutput("Correct", {DType::kInt32});
  ctx.SetOutput("Total", {DType::kInt32});
}

SCULL_REGISTER_OP(accuracy)
    .Doc(
        "The share of the rows of Indices, as top_k gives them, that contain their Label; 0 if there are no "
        "rows. Correct and Total count rows. All three have rank 0.")
    .Input("Out", kNoNeedBuffer)
    .Input("Indices", kNoGradient)
    .Input("Label", kNoGradient)
    .Output("Accuracy", kNoGradient)
    .Output("Correct", kOptional | kNoGradient)
    .Output("Total", kOptional | kNoGradient)
    .InferShape(Infer)
    .InPir();

}  // namespace
}  // namespace scull::operators
