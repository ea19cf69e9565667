#include "operators/broadcasting.h"
#include "operators/math/cross_axis.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void InferCross(ShapeContext& ctx) {
  CheckType(ctx, "Y", ctx.Input("X").type());
  ReadCrossAxis(ctx);
  InferLikeX(ctx);
}

void InferKron(ShapeContext& ctx) {
  CheckSameDType(ctx, "X", "Y");
  auto [shape, block] = AlignOperands(ctx.Input("X").shape(), ctx.Input("Y").shape(), -1);
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = Shape{shape[axis], block[axis]}.Count();
  ctx.SetOutput("Out", {ctx.Input("X").dtype(), shape});
}

SCULL_REGISTER_OP(cross)
    .Doc(
        "The cross products of the vectors along `dim` of X and Y, which have one shape. 9 stands for the "
        "first axis of size 3.")
    .Input("X")
    .Input("Y")
    .Output("Out")
    .Attr("dim", 9)
    .InferShape(InferCross)
    .GradMaker([](GradContext& ctx) {
      ctx.AddGrad("X", ctx.CallAlike("cross", {{"X", ctx["Y"]}, {"Y", ctx.Grad("Out")}}));
      ctx.AddGrad("Y", ctx.CallAlike("cross", {{"X", ctx.Grad("Out")}, {"Y", ctx["X"]}}));
    })
    .InPir({.renamed = {{"axis", "dim"}}});

SCULL_REGISTER_OP(kron)
    .Doc(
        "The Kronecker product: a block of Y's shape for each element of X, which holds Y times that "
        "element.")
    .Input("X")
    .Input("Y")
    .Output("Out")
    .InferShape(InferKron)
    .InPir();

}  // namespace
}  // namespace scull::operators
