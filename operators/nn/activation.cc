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

void MakeReluSecondOrder(GradContext& ctx) {
  ctx.Append("relu_grad", {{"Out", ctx.Input("Out")}, {"Out@GRAD", ctx.OutputGrad("X@GRAD")}},
             {{"X@GRAD", ctx.InputGrad("Out@GRAD")}});
}

SCULL_REGISTER_OP(relu)
    .Doc("X where it is positive, and otherwise 0. As in Paddle, NaN gives 0.")
    .With(DeclareActivation);
SCULL_REGISTER_OP(relu_grad)
    .Doc("The gradient of relu.")
    .With(DeclareGradFromOut<kNoGradient>)
    .GradMaker(MakeReluSecondOrder);

SCULL_REGISTER_OP(tanh).Doc("The hyperbolic tangent of each element.").With(DeclareActivation);
SCULL_REGISTER_OP(tanh_grad).Doc("The gradient of tanh.").With(DeclareGradFromOut);

}  // namespace
}  // namespace scull::operators
