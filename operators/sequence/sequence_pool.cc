#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

TensorType ResultType(const ShapeContext& ctx) {
  constexpr auto kPoolTypes =
      std::to_array<std::string_view>({"AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST"});
  SCULL_CHECK(std::ranges::count(kPoolTypes, ctx.String("pooltype")) > 0,
              "pooltype must be AVERAGE, SUM, SQRT, MAX, FIRST or LAST, but is '{}'", ctx.String("pooltype"));
  const Tensor& x = ctx.Input("X");
  SCULL_CHECK(x.rank() >= 1, "X must have rows, but has rank 0");
  TensorType result{x.dtype(), x.shape()};
  if (ctx.is_run_time()) {
    SCULL_CHECK(!x.lod().empty(), "X must have a LoD that divides its rows into sequences, but has none");
    result.shape[0] = std::ssize(x.lod().back()) - 1;
  } else {
    result.shape[0] = kUnknownSize;
  }
  result.lod = x.lod().WithoutLastLevel();
  return result;
}

void Infer(ShapeContext& ctx) {
  const TensorType result = ResultType(ctx);
  ctx.SetOutput("Out", result);
  ctx.SetOutput("MaxIndex", {DType::kInt32, result.shape});
}

void MakeGrad(GradContext& ctx) {
  SlotMap inputs{{"X", ctx.Input("X")}, {"Out@GRAD", ctx.OutputGrad("Out")}};
  if (ctx.Attr("pooltype") == "MAX" && ctx.Bool("is_test")) {
    // In test mode Paddle leaves MaxIndex empty, and it should be able to run this program too.
    inputs["MaxIndex"] = ctx.Temporary();
    ctx.Append("sequence_pool", {{"X", ctx.Input("X")}},
               {{"Out", ctx.Temporary()}, {"MaxIndex", inputs["MaxIndex"]}}, {{"is_test", false}});
  } else if (ctx.Attr("pooltype") == "MAX") {
    inputs["MaxIndex"] = ctx.Output("MaxIndex");
  }
  ctx.Append("sequence_pool_grad", inputs, {{"X@GRAD", ctx.InputGrad("X")}});
}

void MakeSecondOrder(GradContext& ctx) {
  SCULL_CHECK(ctx.Attr("pooltype") != "MAX", "the gradient of sequence_pool_grad is not implemented for MAX");
  ctx.Append("sequence_pool", {{"X", ctx.OutputGrad("X@GRAD")}},
             {{"Out", ctx.InputGrad("Out@GRAD")}, {"MaxIndex", ctx.Temporary()}}, {{"pad_value", 0.0F}});
}

SCULL_REGISTER_OP(sequence_pool)
    .Doc(
        "Reduces each innermost sequence of X to one row. pooltype is AVERAGE, SUM, SQRT (the sum over the "
        "root of the length), MAX, FIRST or LAST. An empty sequence gives pad_value. Out keeps X's outer LoD "
        "levels. For MAX, MaxIndex holds the row of X where each maximum first occurs; otherwise, and for an "
        "empty sequence, it is -1.")
    .Input("X")
    .Output("Out")
    .Output("MaxIndex", kOptional | kNoGradient)
    .Attr("pooltype", "AVERAGE")
    .Attr("pad_value", 0.0F)
    .Attr("is_test", false)
    .InferShape(Infer)
    .GradMaker(MakeGrad)
    .GradOp(Gradient::kLinear,
            [](OpSchema& grad) {
              grad.Doc("The gradient of sequence_pool. MAX needs MaxIndex, and has no second order.")
                  .Input("MaxIndex", kOptional | kNoGradient)
                  .GradMaker(MakeSecondOrder);
            })
    .InPir();

}  // namespace
}  // namespace scull::operators
