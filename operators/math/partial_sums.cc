#include "framework/compose.h"
#include "operators/broadcasting.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void InferReduceAs(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("x");
  const Shape& target = ctx.Input("target").shape();
  const auto [whole, kept] = AlignOperands(x.shape(), target, -1);
  SCULL_CHECK(Agree(Broadcast(whole, kept), x.shape()), "target {} does not broadcast to x {}", target,
              x.shape());
  ctx.SetOutput("out", {IsFloat(x.dtype()) ? x.dtype() : DType::kInt64, target});
}

void InferTrace(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("Input");
  const int first = x.shape().ResolveAxis(ctx.Int("axis1"));
  const int second = x.shape().ResolveAxis(ctx.Int("axis2"));
  SCULL_CHECK(first != second, "axis1 and axis2 must differ, but both are axis {}", first);
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis != first && axis != second) shape.Append(x.shape()[axis]);
  }
  ctx.SetOutput("Out", {x.dtype(), shape});
}

SCULL_REGISTER_OP(reduce_as)
    .Doc("Sums x down to the shape of `target`, which must broadcast to it. Bools and integers give int64.")
    .Input("x")
    .Input("target", kNoNeedBuffer | kNoGradient)
    .Output("out")
    .InferShape(InferReduceAs)
    .GradMaker([](GradContext& ctx) {
      const Value x = ctx["x"];
      const Value grad = x.type().known() ? Cast(ctx.Grad("out"), x.dtype()) : ctx.Grad("out");
      ctx.AddGrad("x", Expand(grad, ShapeOf(x)));
    })
    .InPir();

SCULL_REGISTER_OP(trace)
    .Doc(
        "The sums along the diagonals of the matrices whose rows and columns are axis1 and axis2. A positive "
        "`offset` takes a diagonal above the main one.")
    .Input("Input")
    .Output("Out")
    .Attr("offset", 0)
    .Attr("axis1", 0)
    .Attr("axis2", 1)
    .InferShape(InferTrace)
    .InPir()
    .GradMaker([](GradContext& ctx) {
      const Value diagonals = ctx.CallAlike("diagonal");
      const Value spread = Expand(Unsqueeze(ctx.Grad("Out"), {-1}), ShapeOf(diagonals));
      ctx.AddGrad("Input", ctx.CallAlike("diagonal_grad", {{"Out@GRAD", spread}}));
    });

}  // namespace
}  // namespace scull::operators
