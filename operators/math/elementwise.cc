#include "framework/compose.h"
#include "operators/broadcasting.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  CheckSameDType(ctx, "X", "Y");
  const Tensor& x = ctx.Input("X");
  const auto [left, right] = AlignOperands(x.shape(), ctx.Input("Y").shape(), ctx.Int("axis"));
  const Shape shape = Broadcast(left, right);
  ctx.SetOutput("Out", {x.dtype(), shape, LodIfRowsKept(x, shape)});
}

void Declare(OpSchema& schema) {
  schema.Input("X")
      .Input("Y")
      .Output("Out")
      .Attr("axis", -1)
      .IgnoredAttrs({"Scale_x", "Scale_y", "Scale_out", "x_data_format", "y_data_format"})
      .FixedAttr("fuse_activation", "")
      .Is(kBroadcasts)
      .InferShape(Infer);
}

// The remainder is X - quotient * Y, where the quotient is flat between its steps.
void MakeRemainderGrad(GradContext& g) {
  const auto of_difference = [&](std::string_view slot, Value arriving) {
    return g.CallFor({slot}, "elementwise_sub_grad", {{"X", g["X"]}, {"Y", g["Y"]}, {"Out@GRAD", arriving}},
                     {{"axis", g.Attr("axis")}})[0];
  };
  g.AddGrad("X", of_difference("X@GRAD", g.Grad("Out")));
  g.AddGrad("Y", of_difference("Y@GRAD", g.Grad("Out") * Apply("floor", g.CallAlike("elementwise_div"))));
}

SCULL_REGISTER_OP(elementwise_add)
    .Doc(
        "X + Y, with broadcasting. The operand of lower rank starts at `axis` of the other; -1 aligns them "
        "at the end. Out shares X's LoD.")
    .With(Declare)
    .GradOp(Gradient::kLinear)
    .InPir("add");

SCULL_REGISTER_OP(elementwise_sub)
    .Doc("X - Y, broadcast as in elementwise_add.")
    .With(Declare)
    .GradOp(Gradient::kLinear)
    .InPir("subtract");

SCULL_REGISTER_OP(elementwise_mul)
    .Doc("X * Y, broadcast as in elementwise_add.")
    .With(Declare)
    .GradOp(Gradient::kBilinear)
    .InPir("multiply");

SCULL_REGISTER_OP(elementwise_div)
    .Doc(
        "X / Y, broadcast as in elementwise_add. Integers round towards zero, and dividing one by zero is an "
        "error.")
    .With(Declare)
    .GradOp(Gradient::kFromInputs, [](OpSchema& grad) { grad.Input("Out", kOptional | kNoNeedBuffer); })
    .InPir("divide");

SCULL_REGISTER_OP(elementwise_max)
    .Doc(
        "X where it is greater than Y, and otherwise Y, broadcast as in elementwise_add. In a tie, Y gets "
        "the gradient.")
    .With(Declare)
    .GradOp(Gradient::kFromInputs)
    .InPir("maximum");

SCULL_REGISTER_OP(elementwise_min)
    .Doc("As elementwise_max, for the lesser.")
    .With(Declare)
    .GradOp(Gradient::kFromInputs)
    .InPir("minimum");

SCULL_REGISTER_OP(elementwise_fmax)
    .Doc("As elementwise_max, but a number beats NaN, and in a tie X gets the gradient.")
    .With(Declare)
    .GradOp(Gradient::kFromInputs)
    .InPir("fmax");

SCULL_REGISTER_OP(elementwise_fmin)
    .Doc("As elementwise_fmax, for the lesser.")
    .With(Declare)
    .GradOp(Gradient::kFromInputs)
    .InPir("fmin");

SCULL_REGISTER_OP(elementwise_pow)
    .Doc(
        "X to the power of Y, broadcast as in elementwise_add. Integers wrap around, and their negative "
        "powers are 0 unless X is 1 or -1.")
    .With(Declare)
    .GradOp(Gradient::kFromInputs)
    .InPir();

SCULL_REGISTER_OP(elementwise_floordiv)
    .Doc("X / Y rounded down, broadcast as in elementwise_add. Dividing an integer by zero is an error.")
    .With(Declare)
    .GradMaker([](GradContext& /*g*/) {});  // It is flat between its steps.

SCULL_REGISTER_OP(elementwise_mod)
    .Doc("What elementwise_floordiv leaves over, which has the sign of Y.")
    .With(Declare)
    .GradMaker(MakeRemainderGrad)
    .InPir("remainder");

// Paddle 2.6's elementwise_floordiv rounds towards zero. Without the remainder, the quotient is whole.
SCULL_REGISTER_OP(private_floor_divide).Input("X").Input("Y").Output("Out").InPir().LowersTo([](Builder& b) {
  const DType dtype = b["X"].dtype();
  // Without its remainder, a small integer may be out of range.
  const DType wide = IsFloat(dtype) || dtype == DType::kInt64 ? dtype : DType::kInt32;
  const Value x = Cast(b["X"], wide);
  const Value y = Cast(b["Y"], wide);
  const Value quotient = (x - Apply("elementwise_mod", x, y)) / y;
  b.Set("Out", IsFloat(dtype) ? Apply("round", quotient) : Cast(quotient, dtype));
});

}  // namespace
}  // namespace scull::operators
