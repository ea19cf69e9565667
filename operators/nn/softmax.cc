#include "framework/compose.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void DeclareAttrs(OpSchema& schema) { schema.Attr("axis", -1).IgnoredAttrs({"data_format"}); }

void DeclareForward(OpSchema& schema) {
  schema.Input("X").Output("Out").With(DeclareAttrs).GradMaker(MakeGradFromSchema).AxesAttr("axis").InPir();
  schema.InferShape([](ShapeContext& ctx) {
    CheckLaneAxis(ctx, "X");
    InferLikeX(ctx);
  });
}

void DeclareGrad(OpSchema& schema) {
  schema.Input("Out").Input("Out@GRAD").Output("X@GRAD").With(DeclareAttrs).InferShape([](ShapeContext& ctx) {
    CheckLaneAxis(ctx, "Out");
    InferGradFromOut(ctx);
  });
}

// With p for Out, g for Out@GRAD and h for what flows in, p gets h * (g - sum(p * g)) - g * sum(p * h).
void MakeSecondOrder(GradContext& ctx) {
  const Value p = ctx["Out"], g = ctx["Out@GRAD"], h = ctx.Grad("X@GRAD");
  const auto expectation = [&](Value values) {
    return Sum(p * values, {ctx.Int("axis")}, /*keeps_rank=*/true);
  };
  ctx.AddGrad("Out@GRAD", ctx.CallAlike("softmax_grad", {{"Out@GRAD", h}}));
  ctx.AddGrad("Out", h * (g - expectation(g)) - g * expectation(h));
}

SCULL_REGISTER_OP(softmax)
    .Doc(
        "exp(X) over its sum along one axis. As in Paddle, an element counts as at most 64 below its lane's "
        "largest.")
    .With(DeclareForward);

SCULL_REGISTER_OP(softmax_grad).Doc("The gradient of softmax.").With(DeclareGrad).GradMaker(MakeSecondOrder);

SCULL_REGISTER_OP(log_softmax).Doc("The logarithm of softmax.").With(DeclareForward);

SCULL_REGISTER_OP(log_softmax_grad)
    .Doc("The gradient of log_softmax.")
    .With(DeclareGrad)
    .LowersTo([](Builder& b) {
      const Value total = Sum(b["Out@GRAD"], {b.Int("axis")}, /*keeps_rank=*/true);
      b.Set("X@GRAD", Apply("exp", b["Out"]) * -total + b["Out@GRAD"]);
    });

}  // namespace
}  // namespace scull::operators
