#include "framework/compose.h"
#include "operators/broadcasting.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void InferPair(ShapeContext& ctx, int64_t axis, DType dtype) {
  CheckSameDType(ctx, "X", "Y");
  const Tensor& x = ctx.Input("X");
  const auto [left, right] = AlignOperands(x.shape(), ctx.Input("Y").shape(), axis);
  const Shape shape = Broadcast(left, right);
  ctx.SetOutput("Out", {dtype, shape, LodIfRowsKept(x, shape)});
}

void DeclareOne(OpSchema& schema) {
  schema.Input("X", kNoGradient).Output("Out", kNoGradient).Is(kPointwise);
}

void DeclareTwo(OpSchema& schema) {
  schema.Input("X", kNoGradient).Input("Y", kNoGradient).Output("Out", kNoGradient).InPir();
}

void DeclareComparison(OpSchema& schema) {
  schema.With(DeclareTwo)
      .Attr("axis", -1)
      .IgnoredAttrs({"force_cpu"})
      .Is(kBroadcasts)
      .InferShape([](ShapeContext& ctx) { InferPair(ctx, ctx.Int("axis"), DType::kBool); });
}

void DeclareLogical(OpSchema& schema) {
  schema.With(DeclareTwo).InferShape([](ShapeContext& ctx) { InferPair(ctx, -1, DType::kBool); });
}

void DeclareBitwise(OpSchema& schema) {
  schema.With(DeclareTwo).InferShape([](ShapeContext& ctx) { InferPair(ctx, -1, ctx.Input("X").dtype()); });
}

void InferLogicalNot(ShapeContext& ctx) {
  ctx.SetOutput("Out", {DType::kBool, ctx.Input("X").shape(), ctx.Input("X").lod()});
}

void DeclareClassification(OpSchema& schema) {
  schema.With(DeclareOne).InferShape([](ShapeContext& ctx) {
    ctx.SetOutput("Out", {DType::kBool, ctx.Input("X").shape()});
  });
}

TensorType SelectedType(const ShapeContext& ctx) {
  TensorType result = ctx.Input("X").type();
  CheckType(ctx, "Y", result);
  CheckType(ctx, "Condition", {DType::kBool, result.shape});
  for (int axis = 0; axis < result.shape.rank(); ++axis) {
    result.shape[axis] =
        std::max({result.shape[axis], ctx.Input("Y").shape()[axis], ctx.Input("Condition").shape()[axis]});
  }
  return result;
}

SCULL_REGISTER_OP(equal)
    .Doc("X == Y, broadcast as in elementwise_add. As in Paddle, floats less than 1e-8 apart count as equal.")
    .With(DeclareComparison);
SCULL_REGISTER_OP(not_equal).Doc("The opposite of equal.").With(DeclareComparison);
SCULL_REGISTER_OP(less_than).Doc("X < Y, broadcast as in elementwise_add.").With(DeclareComparison);
SCULL_REGISTER_OP(less_equal).Doc("X <= Y, broadcast as in elementwise_add.").With(DeclareComparison);
SCULL_REGISTER_OP(greater_than).Doc("X > Y, broadcast as in elementwise_add.").With(DeclareComparison);
SCULL_REGISTER_OP(greater_equal).Doc("X >= Y, broadcast as in elementwise_add.").With(DeclareComparison);

SCULL_REGISTER_OP(logical_and)
    .Doc("Whether both X and Y are nonzero, with broadcasting.")
    .With(DeclareLogical);
SCULL_REGISTER_OP(logical_or).Doc("Whether X or Y is nonzero, with broadcasting.").With(DeclareLogical);
SCULL_REGISTER_OP(logical_xor)
    .Doc("Whether just one of X and Y is nonzero, with broadcasting.")
    .With(DeclareLogical);
SCULL_REGISTER_OP(logical_not).Doc("Whether X is zero.").With(DeclareOne).InferShape(InferLogicalNot).InPir();

SCULL_REGISTER_OP(bitwise_and).Doc("X & Y, with broadcasting.").With(DeclareBitwise);
SCULL_REGISTER_OP(bitwise_or).Doc("The bits that are set in X or Y, with broadcasting.").With(DeclareBitwise);
SCULL_REGISTER_OP(bitwise_xor).Doc("X ^ Y, with broadcasting.").With(DeclareBitwise);
SCULL_REGISTER_OP(bitwise_not)
    .Doc("X with its bits flipped.")
    .With(DeclareOne)
    .InferShape(InferLikeX)
    .InPir();

SCULL_REGISTER_OP(isfinite_v2)
    .Doc("Whether each element is finite.")
    .With(DeclareClassification)
    .InPir("isfinite");
SCULL_REGISTER_OP(isinf_v2)
    .Doc("Whether each element is infinite.")
    .With(DeclareClassification)
    .InPir("isinf");
SCULL_REGISTER_OP(isnan_v2).Doc("Whether each element is NaN.").With(DeclareClassification).InPir("isnan");

SCULL_REGISTER_OP(where)
    .Doc("X where Condition is true, and otherwise Y. The three have one shape.")
    .Input("Condition", kNoGradient)
    .Input("X")
    .Input("Y")
    .Output("Out")
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", SelectedType(ctx)); })
    .GradOp(Gradient::kLinear)
    .InPir({.overwrites = 1});

SCULL_REGISTER_OP(private_masked_fill)
    .Input("X")
    .Input("Mask")
    .Input("Value")
    .Output("Out")
    .InPir()
    .LowersTo([](Builder& b) {
      const Value shape = BroadcastShape({b["X"], b["Mask"]});
      b.Set("Out", Where(Expand(b["Mask"], shape), Expand(Cast(b["Value"], b["X"].dtype()), shape),
                         Expand(b["X"], shape)));
    });

}  // namespace
}  // namespace scull::operators
