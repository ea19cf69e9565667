#include "operators/grad_terms.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void DeclareAttrs(OpSchema& schema) { schema.Attr("axis", -1).IgnoredAttrs({"data_format"}); }

void Infer(ShapeContext& ctx) {
  CheckLaneAxis(ctx, "X");
  InferLikeX(ctx);
}

void InferGrad(ShapeContext& ctx) {
  CheckLaneAxis(ctx, "Out");
  InferGradFromOut(ctx);
}

// With p for Out, g for Out@GRAD and h for what flows in, p gets h * (g - sum(p * g)) - g * sum(p * h).
void MakeSecondOrder(GradContext& ctx) {
  const Names p = ctx.Input("Out");
  const Names g = ctx.Input("Out@GRAD");
  const Names h = ctx.OutputGrad("X@GRAD");
  ctx.Append("softmax_grad", {{"Out", p}, {"Out@GRAD", h}}, {{"X@GRAD", ctx.InputGrad("Out@GRAD")}});
  if (!ctx.WantsInputGrad("Out")) return;
  const auto expectation = [&](const Names& values) {
    const Attribute axes(AttrType::kInts, {ctx.Attr("axis").elements()[0]});
    return Term(ctx, "reduce_sum", {{"X", Product(ctx, p, values)}}, {{"dim", axes}, {"keep_dim", true}});
  };
  const Names first = Product(ctx, h, Difference(ctx, g, expectation(g)));
  const Names second = Product(ctx, g, expectation(h));
  Difference(ctx, first, second, ctx.InputGrad("Out"));
}

SCULL_REGISTER_OP(softmax)
    .Doc(
        "exp(X) over its sum along one axis. As in Paddle, an element counts as at most 64 below its lane's "
        "largest.")
    .Input("X")
    .Output("Out")
    .With(DeclareAttrs)
    .InferShape(Infer)
    .GradMaker(MakeGradFromSchema)
    .AxesAttr("axis");

SCULL_REGISTER_OP(softmax_grad)
    .Doc("The gradient of softmax.")
    .Input("Out")
    .Input("Out@GRAD")
    .Output("X@GRAD")
    .With(DeclareAttrs)
    .InferShape(InferGrad)
    .GradMaker(MakeSecondOrder);

SCULL_REGISTER_OP(log_softmax)
    .Doc("The logarithm of softmax.")
    .Input("X")
    .Output("Out")
    .With(DeclareAttrs)
    .InferShape(Infer)
    .GradMaker(MakeGradFromSchema)
    .AxesAttr("axis");

SCULL_REGISTER_OP(log_softmax_grad)
    .Doc("The gradient of log_softmax.")
    .Input("Out")
    .Input("Out@GRAD")
    .Output("X@GRAD")
    .With(DeclareAttrs)
    .InferShape(InferGrad);

}  // namespace
}  // namespace scull::operators
