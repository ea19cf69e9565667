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

SCULL_REGISTER_OP(softmax)
    .Doc(
        "exp(X) over its sum along one axis. As in Paddle, an element counts as at most 64 below its lane's "
        "largest.")
    .Input("X")
    .Output("Out")
    .With(DeclareAttrs)
    .InferShape(Infer)
    .GradMaker(MakeGradFromSchema);

SCULL_REGISTER_OP(softmax_grad)
    .Doc("The gradient of softmax.")
    .Input("Out")
    .Input("Out@GRAD")
    .Output("X@GRAD")
    .With(DeclareAttrs)
    .InferShape(InferGrad);

}  // namespace
}  // namespace scull::operators
