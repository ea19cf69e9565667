#include "framework/compose.h"
#include "operators/math/linear_algebra_gradients.h"
#include "operators/math/linear_systems.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

// The axes in front of the matrices.
Shape BatchOfSquares(const ShapeContext& ctx, Name slot) {
  const Shape& shape = ctx.Input(slot).shape();
  SCULL_CHECK(shape.rank() >= 2 && Agree(shape[shape.rank() - 2], shape.back()),
              "{} must hold square matrices, but has shape {}", slot.text(), shape);
  return shape.Slice(0, shape.rank() - 2);
}

void InferInverse(ShapeContext& ctx) {
  BatchOfSquares(ctx, "Input");
  ctx.SetOutput("Output", ctx.Input("Input").type());
}

void InferSquares(ShapeContext& ctx) {
  BatchOfSquares(ctx, "X");
  InferLikeX(ctx);
}

void InferDeterminant(ShapeContext& ctx) {
  ctx.SetOutput("Out", {ctx.Input("Input").dtype(), BatchOfSquares(ctx, "Input")});
}

void InferSlogdeterminant(ShapeContext& ctx) {
  ctx.SetOutput("Out", {ctx.Input("Input").dtype(), Shape{2}.Append(BatchOfSquares(ctx, "Input"))});
}

template <bool kTakesVectors>
void InferSolution(ShapeContext& ctx) {
  CheckSameDType(ctx, "X", "Y");
  BatchOfSquares(ctx, "X");
  const Tensor& x = ctx.Input("X");
  const Tensor& y = ctx.Input("Y");
  const bool has_vectors = kTakesVectors && MayHoldVectors(x.shape(), y.shape());
  // The rank then depends on sizes that only the run knows.
  if (has_vectors && y.rank() > 1 && (x.size() == kUnknownSize || y.size() == kUnknownSize)) return;
  ctx.SetOutput("Out", {x.dtype(), ReadLinearSystems(ctx, has_vectors).result});
}

SCULL_REGISTER_OP(inverse)
    .Doc("The inverse of each matrix in the last two axes. A singular one is an error.")
    .Input("Input")
    .Output("Output")
    .InferShape(InferInverse)
    .GradMaker([](GradContext& ctx) {
      const Value inverse = ctx.Result("Output");
      const Value left = Apply("matmul_v2", inverse, ctx.Grad("Output"), {{"trans_x", true}});
      ctx.AddGrad("Input", -Apply("matmul_v2", left, inverse, {{"trans_y", true}}));
    })
    .InPir();

SCULL_REGISTER_OP(matrix_power)
    .Doc("Each matrix in the last two axes to the power of `n`. Negative powers are those of the inverse.")
    .Input("X")
    .Output("Out")
    .RequiredAttr("n", AttrType::kInt)
    .InferShape(InferSquares)
    .InPir()
    .GradMaker(MakePowerGrad);

SCULL_REGISTER_OP(determinant)
    .Doc("The determinant of each matrix in the last two axes.")
    .Input("Input")
    .Output("Out")
    .InferShape(InferDeterminant)
    .InPir("det")
    .GradMaker([](GradContext& ctx) {
      ctx.AddGrad("Input", ScaledCofactors(ctx["Input"], ctx.Grad("Out") * ctx.Result("Out")));
    });

SCULL_REGISTER_OP(slogdeterminant)
    .Doc("The signs of the determinants and the logarithms of their magnitudes, stacked on a new first axis.")
    .Input("Input")
    .Output("Out")
    .InferShape(InferSlogdeterminant)
    .InPir("slogdet")
    .GradMaker([](GradContext& ctx) {
      ctx.AddGrad("Input", ScaledCofactors(ctx["Input"], Sum(Slice(ctx.Grad("Out"), 0, 1, 2), {0})));
    });

SCULL_REGISTER_OP(private_slogdet_v2)
    .Input("X")
    .Output("Sign")
    .Output("Log")
    .InPir()
    .LowersTo([](Builder& b) {
      const auto parts =
          b.CallFor({"Y", "Y"}, "unstack", {{"X", Apply("slogdeterminant", b["X"])}}, {{"num", 2}});
      b.Set("Sign", parts[0]);
      b.Set("Log", parts[1]);
    });

SCULL_REGISTER_OP(cholesky)
    .Doc(
        "The lower triangular L with L · Lᵀ = X, or with `upper` its transpose. Only that triangle of X is "
        "read. A matrix that is not positive definite is an error.")
    .Input("X")
    .Output("Out")
    .Attr("upper", false)
    .InferShape(InferSquares)
    .InPir()
    .GradMaker(MakeCholeskyGrad);

SCULL_REGISTER_OP(solve)
    .Doc(
        "The solution of X · Out = Y, for stacks of matrices that broadcast. Y holds vectors if it has rank "
        "1, "
        "or X's shape without the last axis. A singular X is an error.")
    .Input("X")
    .Input("Y")
    .Output("Out")
    .InferShape(InferSolution<true>)
    .InPir()
    .GradMaker(MakeSolveGrad);

SCULL_REGISTER_OP(triangular_solve)
    .Doc(
        "The solution of X · Out = Y, for stacks of matrices that broadcast. Only the upper or the lower "
        "triangle of X is read, and `transpose` then mirrors it. With `unitriangular`, its diagonal counts "
        "as "
        "ones.")
    .Input("X")
    .Input("Y")
    .Output("Out")
    .Attr("upper", true)
    .Attr("transpose", false)
    .Attr("unitriangular", false)
    .InferShape(InferSolution<false>)
    .InPir()
    .GradMaker(MakeTriangularGrad);

SCULL_REGISTER_OP(cholesky_solve)
    .Doc("The solution of A · Out = X, where Y is what cholesky gives for A with the same `upper`.")
    .Input("X")
    .Input("Y")
    .Output("Out")
    .Attr("upper", false)
    .LowersTo([](Builder& b) {
      const auto substitute = [&](Value sides, bool transpose) {
        return b.CallAlike("triangular_solve", {{"X", b["Y"]}, {"Y", sides}}, {{"transpose", transpose}});
      };
      b.Set("Out", substitute(substitute(b["X"], b.Bool("upper")), !b.Bool("upper")));
    })
    .InPir();

}  // namespace
}  // namespace scull::operators
