#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

TensorType ResultType(const ShapeContext& ctx) {
  const auto parts = ctx.Inputs("X");
  for (size_t i = 1; i < parts.size(); ++i) {
    SCULL_CHECK(parts[i]->dtype() == parts[0]->dtype() && Agree(parts[i]->shape(), parts[0]->shape()),
                "the inputs must have one dtype and shape, but X[0] is {} and X[{}] is {}", parts[0]->type(),
                i, parts[i]->type());
  }
  const Shape shape = WithNewAxis(parts[0]->shape(), ctx.Int("axis"), std::ssize(parts));
  return {parts[0]->dtype(), shape, shape.ResolveAxis(ctx.Int("axis")) == 0 ? Lod() : parts[0]->lod()};
}

void InferGrad(ShapeContext& ctx) {
  CheckType(ctx, "Y@GRAD", ResultType(ctx));
  const auto parts = ctx.Inputs("X");
  const size_t grads = ctx.CountOutputs("X@GRAD");
  SCULL_CHECK(grads == parts.size(), "X@GRAD must have an entry for each of the {} inputs, but has {}",
              parts.size(), grads);
  for (size_t i = 0; i < parts.size(); ++i) ctx.SetOutput("X@GRAD", i, parts[i]->type());
}

void MakeSecondOrder(GradContext& ctx) {
  ctx.Append("stack", {{"X", ctx.OutputGrad("X@GRAD", "X")}}, {{"Y", ctx.InputGrad("Y@GRAD")}});
}

SCULL_REGISTER_OP(stack)
    .Doc(
        "Joins tensors of one shape along a new axis. Unless that is the first, Y shares the first one's "
        "LoD.")
    .Input("X", kList)
    .Output("Y")
    .Attr("axis", 0)
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Y", ResultType(ctx)); })
    .GradMaker(MakeGradFromSchema);

SCULL_REGISTER_OP(stack_grad)
    .Doc("The gradient of stack.")
    .Input("X", kList | kNoNeedBuffer)
    .Input("Y@GRAD")
    .Output("X@GRAD", kList | kOptional)
    .Attr("axis", 0)
    .InferShape(InferGrad)
    .GradMaker(MakeSecondOrder);

}  // namespace
}  // namespace scull::operators
