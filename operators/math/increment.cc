#include "framework/compose.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  SCULL_CHECK(Agree(x.size(), 1), "X must hold one element, but has shape {}", x.shape());
  InferLikeX(ctx);
}

SCULL_REGISTER_OP(increment)
    .Doc("A counter of one element, plus `step`, which is first converted to its dtype.")
    .Input("X")
    .Output("Out")
    .Attr("step", 1.0F)
    .InferShape(Infer)
    .InPir({.renamed = {{"value", "step"}}})
    .GradMaker([](GradContext& ctx) { ctx.AddGrad("X", ctx.Grad("Out")); });

}  // namespace
}  // namespace scull::operators
