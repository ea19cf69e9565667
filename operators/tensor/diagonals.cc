#include "framework/compose.h"
#include "operators/tensor/diagonal_shape.h"
#include "operators/tensor/moves.h"

namespace scull::operators {
namespace {

TensorType TakenDiagonals(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("Input");
  return {x.dtype(), Diagonal(x.shape(), ctx.Int("offset"), ctx.Int("axis1"), ctx.Int("axis2")).shape};
}

SCULL_REGISTER_OP(diagonal)
    .Doc(
        "One diagonal of each matrix whose rows lie along axis1 and whose columns along axis2. It replaces "
        "the two as the last axis. `offset` counts upwards from the main diagonal.")
    .With(DeclareMoveAndGrad<TakenDiagonals, kFromInput>)
    .Attr("offset", 0)
    .Attr("axis1", 0)
    .Attr("axis2", 1)
    .InPir();

Value TakeDiagonals(Builder& b, Value x) {
  return b.Call("diagonal", x,
                {{"offset", b.Attr("offset")}, {"axis1", b.Attr("dim1")}, {"axis2", b.Attr("dim2")}});
}

// Of the square in which the diagonal `offset` has this length.
int64_t SideOfSquare(const ShapeContext& ctx, int64_t length) {
  if (length == kUnknownSize) return kUnknownSize;
  const int64_t offset = ctx.Int("offset");
  const int64_t room = INT64_MAX - length;
  SCULL_CHECK(offset >= -room && offset <= room, "an offset of {} overflows the matrix's size", offset);
  return length + std::abs(offset);
}

TensorType Embedded(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("Input");
  SCULL_CHECK(x.rank() > 0, "Input must have an axis for the diagonal, but has rank 0");
  Shape shape = Shape::Filled(x.rank() + 1, SideOfSquare(ctx, x.shape().back()));
  const Diagonal diagonal(shape, 0, ctx.Int("dim1"), ctx.Int("dim2"));
  for (int axis = 0, own = 0; axis < shape.rank(); ++axis) {
    if (axis != diagonal.row_axis && axis != diagonal.column_axis) shape[axis] = x.shape()[own++];
  }
  return {x.dtype(), shape};
}

SCULL_REGISTER_OP(diag_embed)
    .Doc(
        "Square matrices of zeros along dim1 and dim2, whose diagonals `offset` hold the last axis of Input.")
    .With(DeclareMove<Embedded, kFromInput>)
    .Attr("offset", 0)
    .Attr("dim1", -2)
    .Attr("dim2", -1)
    .GradMaker([](GradContext& g) { g.AddGrad("Input", TakeDiagonals(g, g.Grad("Out"))); })
    .InPir();

TensorType SquareOrDiagonal(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  SCULL_CHECK(x.rank() <= 2, "X must be a number, a vector or a matrix, but has shape {}", x.shape());
  return {x.dtype(), x.rank() == 2 ? Diagonal(x.shape(), ctx.Int("offset")).shape
                                   : Shape::Filled(2, SideOfSquare(ctx, x.shape().Count()))};
}

SCULL_REGISTER_OP(diag_v2)
    .Doc(
        "Of a matrix, its diagonal `offset`. Of a vector or a number, the square matrix that has it on that "
        "diagonal and padding_value elsewhere.")
    .With(DeclareMove<SquareOrDiagonal>)
    .Attr("offset", 0)
    .Attr("padding_value", 0.0F)
    .GradOp(Gradient::kFromInputs)
    .InPir("diag");

TensorType WithFilledDiagonal(const ShapeContext& ctx) {
  const Shape& x = ctx.Input("X").shape();
  SCULL_CHECK(x.rank() == 2 || (x.rank() > 2 && Agree(x, Shape::Filled(x.rank(), std::ranges::max(x)))),
              "X must be a matrix, or have more axes that are all of one size, but has shape {}", x);
  return ctx.Input("X").type();
}

SCULL_REGISTER_OP(fill_diagonal)
    .Doc(
        "X with `value` wherever all coordinates are equal, or `offset` places further along the last axis. "
        "With `wrap`, the diagonal of a tall matrix starts anew below each square, after a gap of one row.")
    .With(DeclareMove<WithFilledDiagonal>)
    .Attr("value", 0.0F)
    .Attr("offset", 0)
    .Attr("wrap", false)
    .GradMaker([](GradContext& g) {
      g.AddGrad("X", g.CallAlike("fill_diagonal", {{"X", g.Grad("Out")}}, {{"value", 0}}));
    })
    .InPir();

TensorType WithReplacedDiagonals(const ShapeContext& ctx) {
  CheckSameDType(ctx, "X", "Y");
  const Shape& y = ctx.Input("Y").shape();
  const Shape wanted =
      Diagonal(ctx.Input("X").shape(), ctx.Int("offset"), ctx.Int("dim1"), ctx.Int("dim2")).shape;
  SCULL_CHECK(y.rank() > 0 && Agree(y.back(), wanted.back()) && Agree(y.Count(), wanted.Count()),
              "Y {} does not fit the diagonals, of shape {}", y, wanted);
  return ctx.Input("X").type();
}

void MakeReplacementGrad(GradContext& g) {
  const Value grad = g.Grad("Out");
  g.AddGrad("X", g.CallAlike("fill_diagonal_tensor", {{"X", grad}, {"Y", FullLike(g["Y"], 0)}}));
  g.AddGrad("Y", Reshape(TakeDiagonals(g, grad), ShapeOf(g["Y"])));
}

SCULL_REGISTER_OP(fill_diagonal_tensor)
    .Doc("X with Y in the place of what `diagonal` would take along dim1 and dim2.")
    .With(DeclareMove<WithReplacedDiagonals>)
    .Input("Y")
    .Attr("offset", int64_t{0})
    .Attr("dim1", 0)
    .Attr("dim2", 1)
    .GradMaker(MakeReplacementGrad)
    .InPir();

}  // namespace
}  // namespace scull::operators
