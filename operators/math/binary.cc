// Functions of two elements. Unlike the elementwise family, they have no `axis` to broadcast by.
#include "framework/compose.h"
#include "operators/broadcasting.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

TensorType PairedType(const ShapeContext& ctx, Name first, Name second) {
  CheckSameDType(ctx, first, second);
  const Tensor& x = ctx.Input(first);
  const auto [left, right] = AlignOperands(x.shape(), ctx.Input(second).shape(), -1);
  const Shape shape = Broadcast(left, right);
  return {x.dtype(), shape, LodIfRowsKept(x, shape)};
}

void DeclarePair(OpSchema& schema) {
  schema.Input("x").Input("y").Output("out").InPir().InferShape(
      [](ShapeContext& ctx) { ctx.SetOutput("out", PairedType(ctx, "x", "y")); });
}

void InferAtan2(ShapeContext& ctx) {
  TensorType result = PairedType(ctx, "X1", "X2");
  if (!IsFloat(result.dtype)) result.dtype = DType::kFloat64;
  ctx.SetOutput("Out", std::move(result));
}

SCULL_REGISTER_OP(atan2)
    .Doc("The angle of the point (X2, X1), from -π to π, with broadcasting. Integers give float64.")
    .Input("X1")
    .Input("X2")
    .Output("Out")
    .InferShape(InferAtan2)
    .InPir()
    .GradMaker([](GradContext& ctx) {
      const Value share = ctx.Grad("Out") / (Apply("square", ctx["X1"]) + Apply("square", ctx["X2"]));
      ctx.AddGrad("X1", SumAs(share * ctx["X2"], ctx["X1"]));
      ctx.AddGrad("X2", SumAs(-share * ctx["X1"], ctx["X2"]));
    });

SCULL_REGISTER_OP(elementwise_heaviside)
    .Doc("1 where X is positive, Y where it is 0, and otherwise 0, with broadcasting.")
    .Input("X")
    .Input("Y")
    .Output("Out")
    .FixedAttr("axis", -1)
    .IgnoredAttrs({"Scale_x", "Scale_y", "Scale_out", "x_data_format", "y_data_format"})
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", PairedType(ctx, "X", "Y")); })
    .InPir("heaviside")
    .GradMaker([](GradContext& ctx) {
      ctx.AddGrad("Y", SumAs(ctx.Grad("Out") * (-Apply("abs", Apply("sign", ctx["X"])) + 1), ctx["Y"]));
    });

SCULL_REGISTER_OP(copysign)
    .Doc("The magnitude of x with the sign of y, with broadcasting.")
    .With(DeclarePair)
    .GradMaker([](GradContext& ctx) {
      ctx.AddGrad(
          "x", SumAs(ctx.Grad("out") * Apply("sign", ctx.Result("out")) * Apply("sign", ctx["x"]), ctx["x"]));
    });

SCULL_REGISTER_OP(nextafter)
    .Doc("The float next to x in the direction of y, with broadcasting.")
    .With(DeclarePair);

SCULL_REGISTER_OP(gammaincc)
    .Doc(
        "The regularized upper incomplete gamma function of order x, from y on, with broadcasting. It is NaN "
        "unless x > 0 and y >= 0.")
    .With(DeclarePair);

SCULL_REGISTER_OP(bitwise_left_shift)
    .Doc("x << y, with broadcasting. A count that is negative or too large shifts all bits out.")
    .With(DeclarePair)
    .Attr("is_arithmetic", true);

SCULL_REGISTER_OP(bitwise_right_shift)
    .Doc(
        "As bitwise_left_shift, for x >> y. Copies of the sign move in if is_arithmetic is set, or else "
        "zeros.")
    .With(DeclarePair)
    .Attr("is_arithmetic", true);

SCULL_REGISTER_OP(lerp)
    .Doc("X + Weight * (Y - X), with broadcasting.")
    .Input("X")
    .Input("Y")
    .Input("Weight")
    .Output("Out")
    .LowersTo([](Builder& b) { b.Set("Out", b["X"] + (b["Y"] - b["X"]) * b["Weight"]); })
    .InPir();

SCULL_REGISTER_OP(private_trunc_divide).Input("X").Input("Y").Output("Out").InPir().LowersTo([](Builder& b) {
  const Value quotient = b["X"] / b["Y"];
  b.Set("Out", IsFloat(b["X"].dtype()) ? Apply("trunc", quotient) : quotient);
});

}  // namespace
}  // namespace scull::operators
