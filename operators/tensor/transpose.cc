#include "operators/tensor/moves.h"

namespace scull::operators {
namespace {

// The attribute `axis`, with no negative entry.
Shape ReadPermutation(const ShapeContext& ctx, const Shape& x) {
  const Shape given(ctx.Ints("axis"));
  SCULL_CHECK(given.rank() == x.rank(), "axis must have an entry for each axis of {}, but is {}", x, given);
  Shape order;
  for (const int64_t entry : given) {
    const int axis = x.ResolveAxis(entry);
    SCULL_CHECK(std::ranges::count(order, axis) == 0, "axis {} lists axis {} twice", given, axis);
    order.Append(axis);
  }
  return order;
}

TensorType Transposed(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  Shape shape;
  for (const int64_t axis : ReadPermutation(ctx, x.shape())) shape.Append(x.shape()[static_cast<int>(axis)]);
  return {x.dtype(), shape};
}

void InferTranspose2(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  ctx.SetOutput("Out", Transposed(ctx));
  if (ctx.CountOutputs("XShape") > 0)
    ctx.SetOutput("XShape", {x.dtype(), Shape{0}.Append(x.shape()), x.lod()});
}

TensorType TransposedBack(const ShapeContext& ctx) {
  const Tensor& out = ctx.Input("Out@GRAD");
  const Shape order = ReadPermutation(ctx, out.shape());
  Shape shape = out.shape();
  for (int axis = 0; axis < out.rank(); ++axis) shape[static_cast<int>(order[axis])] = out.shape()[axis];
  CheckType(ctx, "XShape", {out.dtype(), Shape{0}.Append(shape)});
  return {out.dtype(), shape, ctx.Input("XShape").lod()};
}

// data_format changes nothing, but Paddle cannot run a transpose_grad that lacks it.
void DeclarePermutation(OpSchema& schema) {
  schema.RequiredAttr("axis", AttrType::kInts).Attr("data_format", "AnyLayout");
}

SCULL_REGISTER_OP(transpose2)
    .Doc("X with its axes in the order that `axis` lists, and no LoD. XShape is as in reshape2.")
    .Input("X")
    .Output("Out")
    .Output("XShape", kOptional | kNoGradient)
    .With(DeclarePermutation)
    .InferShape(InferTranspose2)
    .GradMaker(MakeGradFromSchema)
    .Is(kMovesOnly)
    .InPir({.name = "transpose", .renamed = {{"perm", "axis"}}});
SCULL_REGISTER_OP(transpose2_grad)
    .Doc("The gradient of transpose2.")
    .With(DeclareInverseMove<TransposedBack>)
    .Input("XShape", kNoNeedBuffer)
    .With(DeclarePermutation);

SCULL_REGISTER_OP(transpose)
    .Doc("transpose2 without XShape.")
    .With(DeclareMove<Transposed>)
    .With(DeclarePermutation)
    .LowersTo([](Builder& b) { b.Become("transpose2"); })
    .GradOp(Gradient::kLinear, [](OpSchema& grad) { grad.Input("Out", kOptional | kNoNeedBuffer); });

}  // namespace
}  // namespace scull::operators
