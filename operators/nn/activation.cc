#include "operators/grad_terms.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void DeclareActivation(OpSchema& schema) {
  schema.Input("X").Output("Out").InferShape(InferLikeX).GradMaker(MakeGradFromSchema);
}

template <int kOutTraits = 0>
void DeclareGradFromOut(OpSchema& schema) {
  schema.Input("Out", kOutTraits).Input("Out@GRAD").Output("X@GRAD").InferShape(InferGradFromOut);
}

// Each grad op multiplies Out@GRAD by a slope, which it computes from the input in `slot`.
void PassThroughSlope(GradContext& ctx, const std::string& slot) {
  ctx.Append(ctx.type(), {{slot, ctx.Input(slot)}, {"Out@GRAD", ctx.OutputGrad("X@GRAD")}},
             {{"X@GRAD", ctx.InputGrad("Out@GRAD")}});
}

// `bend` writes the derivative of the slope by that input.
void MakeSecondOrder(GradContext& ctx, const std::string& slot, Names (*bend)(GradContext&, const Names&)) {
  PassThroughSlope(ctx, slot);
  if (!ctx.WantsInputGrad(slot)) return;
  Product(ctx, bend(ctx, ctx.Input(slot)), Product(ctx, ctx.OutputGrad("X@GRAD"), ctx.Input("Out@GRAD")),
          ctx.InputGrad(slot));
}

Names TanhBend(GradContext& ctx, const Names& out) { return Affine(ctx, out, -2); }

Names SigmoidBend(GradContext& ctx, const Names& out) { return Affine(ctx, out, -2, 1); }

Names SquareBend(GradContext& ctx, const Names& x) {
  return Term(ctx, "fill_any_like", {{"X", x}}, {{"value", 2.0F}});
}

Names SqrtBend(GradContext& ctx, const Names& out) {
  const Names half = Term(ctx, "fill_any_like", {{"X", out}}, {{"value", -0.5F}});
  return Term(ctx, "elementwise_div", {{"X", half}, {"Y", Product(ctx, out, out)}}, {});
}

SCULL_REGISTER_OP(relu)
    .Doc("X where it is positive, and otherwise 0. As in Paddle, NaN gives 0.")
    .With(DeclareActivation);
SCULL_REGISTER_OP(relu_grad)
    .Doc("The gradient of relu.")
    .With(DeclareGradFromOut<kNoGradient>)
    .GradMaker([](GradContext& ctx) { PassThroughSlope(ctx, "Out"); });

SCULL_REGISTER_OP(tanh).Doc("The hyperbolic tangent of each element.").With(DeclareActivation);
SCULL_REGISTER_OP(tanh_grad)
    .Doc("The gradient of tanh.")
    .With(DeclareGradFromOut)
    .GradMaker([](GradContext& ctx) { MakeSecondOrder(ctx, "Out", TanhBend); });

SCULL_REGISTER_OP(sigmoid).Doc("1 / (1 + exp(-X)).").With(DeclareActivation);
SCULL_REGISTER_OP(sigmoid_grad)
    .Doc("The gradient of sigmoid.")
    .With(DeclareGradFromOut)
    .GradMaker([](GradContext& ctx) { MakeSecondOrder(ctx, "Out", SigmoidBend); });

SCULL_REGISTER_OP(sqrt).Doc("The square root of each element.").With(DeclareActivation);
SCULL_REGISTER_OP(sqrt_grad)
    .Doc("The gradient of sqrt.")
    .With(DeclareGradFromOut)
    .GradMaker([](GradContext& ctx) { MakeSecondOrder(ctx, "Out", SqrtBend); });

SCULL_REGISTER_OP(square).Doc("The square of each element.").With(DeclareActivation);
SCULL_REGISTER_OP(square_grad)
    .Doc("The gradient of square.")
    .Input("X")
    .Input("Out@GRAD")
    .Output("X@GRAD")
    .InferShape(InferGradFromX)
    .GradMaker([](GradContext& ctx) { MakeSecondOrder(ctx, "X", SquareBend); });

SCULL_REGISTER_OP(sign)
    .Doc("-1, 0 or 1, as X is negative, zero or positive. NaN stays NaN. No gradient passes.")
    .Input("X", kNoGradient)
    .Output("Out", kNoGradient)
    .InferShape(InferLikeX);

}  // namespace
}  // namespace scull::operators
