#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

using AxisReader = int64_t (*)(const ShapeContext&);

int64_t LastAxis(const ShapeContext& /*ctx*/) { return -1; }

int64_t GivenAxis(const ShapeContext& ctx) {
  CheckLaneAxis(ctx, "X");
  return ctx.Int("axis");
}

// X's shape, with lanes of k elements.
Shape Shortened(Shape shape, int64_t axis, int64_t k) {
  if (shape.rank() > 0) shape[shape.ResolveAxis(axis)] = k;
  return shape;
}

template <AxisReader kAxis>
void Infer(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const int64_t axis = kAxis(ctx);
  const int64_t length = x.rank() == 0 ? 1 : x.shape()[x.shape().ResolveAxis(axis)];
  const int64_t k = ctx.IsKnown("k") ? ctx.Int("k") : kUnknownSize;
  SCULL_CHECK(!ctx.IsKnown("k") || (k >= 1 && (k <= length || length == kUnknownSize)),
              "k must be from 1 to the length of a lane, {}, but is {}", length, k);
  const Shape shape = Shortened(x.shape(), axis, k);
  ctx.SetOutput("Out", {x.dtype(), shape, LodIfRowsKept(x, shape)});
  ctx.SetOutput("Indices", {DType::kInt64, shape, LodIfRowsKept(x, shape)});
}

template <AxisReader kAxis>
void InferGrad(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  CheckType(ctx, "Indices", {DType::kInt64, Shortened(x.shape(), kAxis(ctx), kUnknownSize)});
  CheckType(ctx, "Out@GRAD", {x.dtype(), ctx.Input("Indices").shape()});
  ctx.SetOutput("X@GRAD", x.type());
}

void DeclareK(OpSchema& schema) { schema.Attr("k", 1).OverriddenBy("K"); }

void DeclareOrder(OpSchema& schema) {
  schema.With(DeclareK).Attr("axis", -1).Attr("largest", true).Attr("sorted", true);
}

void DeclareForward(OpSchema& schema) {
  schema.Input("X").Output("Out").Output("Indices", kNoGradient).GradMaker(MakeGradFromSchema);
}

void DeclareGrad(OpSchema& schema) {
  schema.Input("X", kNoNeedBuffer).Input("Indices", kNoGradient).Input("Out@GRAD").Output("X@GRAD");
}

SCULL_REGISTER_OP(top_k_v2)
    .Doc(
        "The k largest or smallest elements of each lane along one axis, and where in the lane they are. "
        "They are in argsort's order, whatever `sorted` says.")
    .With(DeclareForward)
    .With(DeclareOrder)
    .InferShape(Infer<GivenAxis>);

SCULL_REGISTER_OP(top_k_v2_grad)
    .Doc("The gradient of top_k_v2.")
    .With(DeclareGrad)
    .With(DeclareOrder)
    .InferShape(InferGrad<GivenAxis>);

SCULL_REGISTER_OP(top_k)
    .Doc("top_k_v2, for the largest along the last axis.")
    .With(DeclareForward)
    .With(DeclareK)
    .InferShape(Infer<LastAxis>);

SCULL_REGISTER_OP(top_k_grad).Doc("The gradient of top_k.").With(DeclareGrad).InferShape(InferGrad<LastAxis>);

}  // namespace
}  // namespace scull::operators
