#include "framework/compose.h"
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

// Each axis of the result is cut in two: that of X, and that of Y.
void MakeKronGrad(GradContext& ctx) {
  SCULL_CHECK(ctx.Result("Out").type().known(), "its gradient needs to know the ranks of X and Y");
  const int rank = ctx.Result("Out").rank();
  const auto spread = [&](Value x, int side) {
    std::vector<Value> sizes(2 * rank + 1, Sizes(ctx, {1}));
    for (int axis = 0; axis < x.rank(); ++axis) sizes[2 * (rank - x.rank() + axis) + side] = SizeOf(x, axis);
    return Reshape(x, Concat(sizes));
  };
  const Value x = spread(ctx["X"], 0);
  const Value y = spread(ctx["Y"], 1);
  const Value grad = Reshape(ctx.Grad("Out"), ShapeOf(x) * ShapeOf(y));
  ctx.AddGrad("X", Reshape(SumAs(grad * y, x), ShapeOf(ctx["X"])));
  ctx.AddGrad("Y", Reshape(SumAs(grad * x, y), ShapeOf(ctx["Y"])));
}

SCULL_REGISTER_OP(kron)
    .Doc(
        "The Kronecker product: a block of Y's shape for each element of X, which holds Y times that "
        "element.")
    .Input("X")
    .Input("Y")
    .Output("Out")
    .InferShape(InferKron)
    .InPir()
    .GradMaker(MakeKronGrad);

}  // namespace
}  // namespace scull::operators
