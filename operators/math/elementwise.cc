#include "operators/broadcasting.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void DeclareAttrs(OpSchema& schema) {
  schema.Attr("axis", -1)
      .IgnoredAttrs({"Scale_x", "Scale_y", "Scale_out", "x_data_format", "y_data_format"})
      .FixedAttr("fuse_activation", "");
}

TensorType ResultType(const ShapeContext& ctx) {
  CheckSameDType(ctx, "X", "Y");
  const Tensor& x = ctx.Input("X");
  const auto [left, right] = AlignOperands(x.shape(), ctx.Input("Y").shape(), ctx.Int("axis"));
  const Shape shape = Broadcast(left, right);
  return {x.dtype(), shape, LodIfRowsKept(x, shape)};
}

void InferGrad(ShapeContext& ctx) {
  CheckType(ctx, "Out@GRAD", ResultType(ctx));
  ctx.SetOutput("X@GRAD", ctx.Input("X").type());
  ctx.SetOutput("Y@GRAD", ctx.Input("Y").type());
}

void DeclareWithoutGradient(OpSchema& schema) {
  schema.Input("X")
      .Input("Y")
      .Output("Out")
      .With(DeclareAttrs)
      .Is(kBroadcasts)
      .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", ResultType(ctx)); });
}

void DeclareForward(OpSchema& schema) { schema.With(DeclareWithoutGradient).GradMaker(MakeGradFromSchema); }

template <int kOperandTraits = 0>
void DeclareGrad(OpSchema& schema) {
  schema.Input("X", kOperandTraits)
      .Input("Y", kOperandTraits)
      .Input("Out@GRAD")
      .Output("X@GRAD", kOptional)
      .Output("Y@GRAD", kOptional)
      .With(DeclareAttrs)
      .InferShape(InferGrad);
}

// A linear op is the gradient of its gradient.
void MakeLinearSecondOrder(GradContext& ctx) {
  ctx.Append(ctx.type().substr(0, ctx.type().rfind("_grad")),
             {{"X", ctx.OutputGrad("X@GRAD", "X")}, {"Y", ctx.OutputGrad("Y@GRAD", "Y")}},
             {{"Out", ctx.InputGrad("Out@GRAD")}});
}

void MakeMulSecondOrder(GradContext& ctx) {
  for (const auto& [side, other] : {std::pair<std::string, std::string>{"X", "Y"}, {"Y", "X"}}) {
    if (!ctx.HasOutputGrad(side + "@GRAD")) continue;
    SlotMap operands{{side, ctx.OutputGrad(side + "@GRAD")}, {other, ctx.Input(other)}};
    ctx.Append("elementwise_mul", operands, {{"Out", ctx.InputGrad("Out@GRAD")}});
    operands["Out@GRAD"] = ctx.Input("Out@GRAD");
    ctx.Append("elementwise_mul_grad", operands, {{other + "@GRAD", ctx.InputGrad(other)}});
  }
}

SCULL_REGISTER_OP(elementwise_add)
    .Doc(
        "X + Y, with broadcasting. The operand of lower rank starts at `axis` of the other; -1 aligns them "
        "at the end. Out shares X's LoD.")
    .With(DeclareForward);
SCULL_REGISTER_OP(elementwise_add_grad)
    .Doc("The gradient of elementwise_add.")
    .With(DeclareGrad<kNoNeedBuffer>)
    .GradMaker(MakeLinearSecondOrder);

SCULL_REGISTER_OP(elementwise_sub).Doc("X - Y, broadcast as in elementwise_add.").With(DeclareForward);
SCULL_REGISTER_OP(elementwise_sub_grad)
    .Doc("The gradient of elementwise_sub.")
    .With(DeclareGrad<kNoNeedBuffer>)
    .GradMaker(MakeLinearSecondOrder);

SCULL_REGISTER_OP(elementwise_mul).Doc("X * Y, broadcast as in elementwise_add.").With(DeclareForward);
SCULL_REGISTER_OP(elementwise_mul_grad)
    .Doc("The gradient of elementwise_mul.")
    .With(DeclareGrad)
    .GradMaker(MakeMulSecondOrder);

SCULL_REGISTER_OP(elementwise_div)
    .Doc(
        "X / Y, broadcast as in elementwise_add. Integers round towards zero, and dividing one by zero is an "
        "error.")
    .With(DeclareForward);
SCULL_REGISTER_OP(elementwise_div_grad)
    .Doc("The gradient of elementwise_div.")
    .With(DeclareGrad)
    .Input("Out", kOptional | kNoNeedBuffer);

SCULL_REGISTER_OP(elementwise_max)
    .Doc("X where it is greater than Y, and otherwise Y, broadcast as in elementwise_add.")
    .With(DeclareForward);
SCULL_REGISTER_OP(elementwise_max_grad)
    .Doc("The gradient of elementwise_max. In a tie, Y gets it.")
    .With(DeclareGrad);

SCULL_REGISTER_OP(elementwise_min)
    .Doc("X where it is less than Y, and otherwise Y, broadcast as in elementwise_add.")
    .With(DeclareForward);
SCULL_REGISTER_OP(elementwise_min_grad)
    .Doc("The gradient of elementwise_min. In a tie, Y gets it.")
    .With(DeclareGrad);

SCULL_REGISTER_OP(elementwise_fmax)
    .Doc("The larger of X and Y, broadcast as in elementwise_add. A number beats NaN.")
    .With(DeclareForward);
SCULL_REGISTER_OP(elementwise_fmax_grad)
    .Doc("The gradient of elementwise_fmax. In a tie, X gets it.")
    .With(DeclareGrad);

SCULL_REGISTER_OP(elementwise_fmin)
    .Doc("The smaller of X and Y, broadcast as in elementwise_add. A number beats NaN.")
    .With(DeclareForward);
SCULL_REGISTER_OP(elementwise_fmin_grad)
    .Doc("The gradient of elementwise_fmin. In a tie, X gets it.")
    .With(DeclareGrad);

SCULL_REGISTER_OP(elementwise_pow)
    .Doc(
        "X to the power of Y, broadcast as in elementwise_add. Integers wrap around, and their negative "
        "powers are 0 unless X is 1 or -1.")
    .With(DeclareForward);
SCULL_REGISTER_OP(elementwise_pow_grad).Doc("The gradient of elementwise_pow.").With(DeclareGrad);

SCULL_REGISTER_OP(elementwise_floordiv)
    .Doc("X / Y rounded down, broadcast as in elementwise_add. Dividing an integer by zero is an error.")
    .With(DeclareWithoutGradient);

SCULL_REGISTER_OP(elementwise_mod)
    .Doc("What elementwise_floordiv leaves over, which has the sign of Y.")
    .With(DeclareWithoutGradient);

}  // namespace
}  // namespace scull::operators
