#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

// X's shape, with lanes of k elements.
Shape Shortened(Shape shape, int64_t axis, int64_t k) {
  if (shape.rank() > 0) shape[shape.ResolveAxis(axis)] = k;
  return shape;
}

void Infer(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  CheckLaneAxis(ctx, "X");
  const int64_t axis = ctx.Int("axis");
  const int64_t length = x.rank() == 0 ? 1 : x.shape()[x.shape().ResolveAxis(axis)];
  const int64_t k = ctx.IsKnown("k") ? ctx.Int("k") : kUnknownSize;
  SCULL_CHECK(!ctx.IsKnown("k") || (k >= (length > 0 ? 1 : 0) && (k <= length || length == kUnknownSize)),
              "k must be from 1 to the length of a lane, {}, but is {}", length, k);
  const Shape shape = Shortened(x.shape(), axis, k);
  ctx.SetOutput("Out", {x.dtype(), shape, LodIfRowsKept(x, shape)});
  ctx.SetOutput("Indices", {DType::kInt64, shape, LodIfRowsKept(x, shape)});
}

void InferGrad(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  CheckLaneAxis(ctx, "X");
  CheckType(ctx, "Indices", {DType::kInt64, Shortened(x.shape(), ctx.Int("axis"), kUnknownSize)});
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
    .InferShape(Infer)
    .InPir("topk");

SCULL_REGISTER_OP(top_k_v2_grad)
    .Doc("The gradient of top_k_v2.")
    .With(DeclareGrad)
    .With(DeclareOrder)
    .InferShape(InferGrad);

SCULL_REGISTER_OP(top_k)
    .Doc("top_k_v2, for the largest along the last axis.")
    .With(DeclareForward)
    .With(DeclareK)
    .LowersTo([](Builder& b) { b.Become("top_k_v2"); });

SCULL_REGISTER_OP(top_k_grad).Doc("The gradient of top_k.").With(DeclareGrad).LowersTo([](Builder& b) {
  b.Become("top_k_v2_grad");
});

}  // namespace
}  // namespace scull::operators
