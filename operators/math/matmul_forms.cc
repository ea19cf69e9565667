// The ops that matmul_v2 defines.
#include "framework/compose.h"
#include "operators/broadcasting.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void CheckDepth(const Shape& left, const Shape& right) {
  SCULL_CHECK(Agree(left.back(), right[0]), "a factor of shape {} cannot be followed by one of shape {}",
              left, right);
}

void InferAddmm(ShapeContext& ctx) {
  CheckSameDType(ctx, "X", "Y");
  CheckSameDType(ctx, "X", "Input");
  CheckRank(ctx, "X", 2);
  CheckRank(ctx, "Y", 2);
  CheckDepth(ctx.Input("X").shape(), ctx.Input("Y").shape());
  const Shape product{ctx.Input("X").shape()[0], ctx.Input("Y").shape()[1]};
  const auto [left, right] = AlignOperands(product, ctx.Input("Input").shape(), -1);
  SCULL_CHECK(Agree(Broadcast(left, right), product), "Input {} does not broadcast to the product's shape {}",
              ctx.Input("Input").shape(), product);
  ctx.SetOutput("Out", {ctx.Input("X").dtype(), product});
}

void DeclareAddedProduct(OpSchema& schema) {
  schema.Input("Input")
      .Input("X")
      .Input("Y")
      .Output("Out")
      .Attr("Alpha", 1.0F)
      .Attr("Beta", 1.0F)
      .InPir({.renamed = {{"alpha", "Alpha"}, {"beta", "Beta"}}})
      .LowersTo([](Builder& b) {
        const Value product = Apply("matmul_v2", b["X"], b["Y"]) * b.Float("Alpha");
        b.Set("Out", b.Float("Beta") == 0 ? product : product + b["Input"] * b.Float("Beta"));
      });
}

void InferMv(ShapeContext& ctx) {
  CheckSameDType(ctx, "X", "Vec");
  CheckRank(ctx, "X", 2);
  CheckRank(ctx, "Vec", 1);
  CheckDepth(ctx.Input("X").shape(), ctx.Input("Vec").shape());
  ctx.SetOutput("Out", {ctx.Input("X").dtype(), {ctx.Input("X").shape()[0]}});
}

void InferMultiDot(ShapeContext& ctx) {
  const auto factors = ctx.Inputs("X");
  SCULL_CHECK(factors.size() >= 2, "X must have two factors or more, but has {}", factors.size());
  for (size_t i = 0; i < factors.size(); ++i) {
    const Tensor& factor = *factors[i];
    const bool is_outermost = i == 0 || i + 1 == factors.size();
    SCULL_CHECK(factor.rank() == 2 || (factor.rank() == 1 && is_outermost),
                "factor {} must be a matrix, but has shape {}", i, factor.shape());
    SCULL_CHECK(factor.dtype() == factors[0]->dtype(), "the factors must have one dtype, but have {} and {}",
                factors[0]->dtype(), factor.dtype());
    if (i > 0) CheckDepth(factors[i - 1]->shape(), factor.shape());
  }
  const Shape& first = factors.front()->shape();
  const Shape& last = factors.back()->shape();
  ctx.SetOutput("Out",
                {factors[0]->dtype(), first.Slice(0, first.rank() - 1).Append(last.Slice(1, last.rank()))});
}

// Only the run knows the sizes that the best order depends on, but starting from a vector is never bad.
void LowerMultiDot(Builder& b) {
  std::vector<Value> factors = b.Inputs("X");
  const bool goes_backwards = factors.back().rank() == 1;
  if (goes_backwards) std::ranges::reverse(factors);
  Value product = factors[0];
  for (const Value factor : std::span(factors).subspan(1))
    product = goes_backwards ? Apply("matmul_v2", factor, product) : Apply("matmul_v2", product, factor);
  b.Set("Out", product);
}

SCULL_REGISTER_OP(addmm)
    .Doc(
        "Beta * Input, broadcast, plus Alpha times the product of the matrices X and Y. If Beta is 0, Input "
        "is "
        "not read.")
    .With(DeclareAddedProduct)
    .InferShape(InferAddmm);

SCULL_REGISTER_OP(private_baddbmm).With(DeclareAddedProduct);

SCULL_REGISTER_OP(mv)
    .Doc("The product of the matrix X and the vector Vec.")
    .Input("X")
    .Input("Vec")
    .Output("Out")
    .InferShape(InferMv)
    .LowersTo([](Builder& b) { b.Set("Out", Apply("matmul_v2", b["X"], b["Vec"])); })
    .InPir();

SCULL_REGISTER_OP(multi_dot)
    .Doc("The product of a chain of matrices, whose first and last may be vectors as in matmul_v2.")
    .Input("X", kList)
    .Output("Out")
    .InferShape(InferMultiDot)
    .LowersTo(LowerMultiDot)
    .InPir();

}  // namespace
}  // namespace scull::operators
