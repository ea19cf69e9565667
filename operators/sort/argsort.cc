#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  CheckLaneAxis(ctx, "X");
  ctx.SetOutput("Indices", {DType::kInt64, ctx.Input("X").shape(), ctx.Input("X").lod()});
  InferLikeX(ctx);
}

// Gathering by a permutation is scattering by its inverse, and sorting a permutation gives its inverse.
void MakeSecondOrder(GradContext& ctx) {
  const auto inverse = ctx.Temporary();
  ctx.Append("argsort", {{"X", ctx.Input("Indices")}}, {{"Out", ctx.Temporary()}, {"Indices", inverse}},
             {{"descending", false}});
  ctx.Append("argsort_grad",
             {{"X", ctx.Input("Out@GRAD")}, {"Indices", inverse}, {"Out@GRAD", ctx.OutputGrad("X@GRAD")}},
             {{"X@GRAD", ctx.InputGrad("Out@GRAD")}});
}

void DeclareGradient(OpSchema& grad) {
  grad.Doc(
          "The gradient of argsort: puts each element of Out@GRAD back where Indices says it came from. Its "
          "own gradient takes each lane of Indices for a permutation, as argsort gives.")
      .Input("Indices", kNoGradient)
      .GradMaker(MakeSecondOrder);
}

SCULL_REGISTER_OP(argsort)
    .Doc(
        "Sorts each lane along one axis. Indices tells where in its lane each element of Out came from. Ties "
        "keep their order in both directions, whatever `stable` says. NaN ranks above infinity, and -0 ties "
        "with +0.")
    .Input("X")
    .Output("Out")
    .Output("Indices", kNoGradient)
    .Attr("axis", -1)
    .Attr("descending", false)
    .Attr("stable", false)
    .InferShape(Infer)
    .GradOp(Gradient::kLinear, DeclareGradient)
    .InPir({.renamed = {{"stable", ""}}});

}  // namespace
}  // namespace scull::operators
