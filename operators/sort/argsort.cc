#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void DeclareAttrs(OpSchema& schema) {
  schema.Attr("axis", -1).Attr("descending", false).Attr("stable", false);
}

TensorType IndicesType(const ShapeContext& ctx) {
  CheckLaneAxis(ctx, "X");
  const Tensor& x = ctx.Input("X");
  return {DType::kInt64, x.shape(), x.lod()};
}

void Infer(ShapeContext& ctx) {
  ctx.SetOutput("Indices", IndicesType(ctx));
  InferLikeX(ctx);
}

void InferGrad(ShapeContext& ctx) {
  CheckType(ctx, "Indices", IndicesType(ctx));
  CheckType(ctx, "Out@GRAD", ctx.Input("X").type());
  ctx.SetOutput("X@GRAD", ctx.Input("X").type());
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

SCULL_REGISTER_OP(argsort)
    .Doc(
        "Sorts each lane along one axis. Indices tells where in its lane each element of Out came from. Ties "
        "keep their order in both directions, whatever `stable` says. NaN ranks above infinity, and -0 ties "
        "with +0.")
    .Input("X")
    .Output("Out")
    .Output("Indices", kNoGradient)
    .With(DeclareAttrs)
    .InferShape(Infer)
    .GradMaker(MakeGradFromSchema);

SCULL_REGISTER_OP(argsort_grad)
    .Doc(
        "The gradient of argsort: puts each element of Out@GRAD back where Indices says it came from. Its "
        "own gradient takes each lane of Indices for a permutation, as argsort gives.")
    .Input("X", kNoNeedBuffer)
    .Input("Indices", kNoGradient)
    .Input("Out@GRAD")
    .Output("X@GRAD")
    .With(DeclareAttrs)
    .InferShape(InferGrad)
    .GradMaker(MakeSecondOrder);

}  // namespace
}  // namespace scull::operators
