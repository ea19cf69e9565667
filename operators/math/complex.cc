#include "operators/broadcasting.h"
#include "operators/complex_rules.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void InferComplex(ShapeContext& ctx) {
  CheckSameDType(ctx, "X", "Y");
  const Tensor& x = RealX(ctx);
  const auto [left, right] = AlignOperands(x.shape(), ctx.Input("Y").shape(), -1);
  ctx.SetOutput("Out", {ComplexOf(x.dtype()), Broadcast(left, right)});
}

void InferAsComplex(ShapeContext& ctx) {
  const Tensor& x = RealX(ctx);
  SCULL_CHECK(x.rank() > 0 && Agree(x.shape().back(), 2), "X's last size must be 2, but X has shape {}",
              x.shape());
  ctx.SetOutput("Out", {ComplexOf(x.dtype()), x.shape().Slice(0, x.rank() - 1)});
}

void InferAsReal(ShapeContext& ctx) {
  const Tensor& x = ComplexX(ctx);
  ctx.SetOutput("Out", {PartOf(x.dtype()), Shape(x.shape()).Append(2)});
}

void DeclarePart(OpSchema& schema) {
  schema.Input("X").Output("Out").InPir().InferShape([](ShapeContext& ctx) {
    const Tensor& x = ComplexX(ctx);
    ctx.SetOutput("Out", {PartOf(x.dtype()), x.shape(), x.lod()});
  });
}

SCULL_REGISTER_OP(complex)
    .Doc("X + iY. The two broadcast.")
    .Input("X")
    .Input("Y")
    .Output("Out")
    .InferShape(InferComplex)
    .InPir();

SCULL_REGISTER_OP(as_complex)
    .Doc("The complex numbers whose real and imaginary parts lie along X's last axis, which has size 2.")
    .Input("X")
    .Output("Out")
    .InferShape(InferAsComplex)
    .InPir();

SCULL_REGISTER_OP(as_real)
    .Doc("The real and imaginary parts of X, along a new last axis.")
    .Input("X")
    .Output("Out")
    .InferShape(InferAsReal)
    .InPir();

SCULL_REGISTER_OP(real).Doc("The real part of each complex number.").With(DeclarePart);
SCULL_REGISTER_OP(imag).Doc("The imaginary part of each complex number.").With(DeclarePart);

SCULL_REGISTER_OP(conj)
    .Doc("The complex conjugate of each element. Real numbers stay as they are.")
    .Input("X")
    .Output("Out")
    .InferShape(InferLikeX)
    .InPir();

SCULL_REGISTER_OP(angle)
    .Doc(
        "The phase of each element, from -pi to pi. For a real number it is pi if that is negative, and else "
        "0.")
    .Input("X")
    .Output("Out")
    .InferShape([](ShapeContext& ctx) {
      ctx.SetOutput("Out", {PartOf(ctx.Input("X").dtype()), ctx.Input("X").shape()});
    })
    .InPir();

}  // namespace
}  // namespace scull::operators
