#include "framework/broadcasting.h"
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

void MakeAddSecondOrder(GradContext& ctx) {
  ctx.Append("elementwise_add", {{"X", ctx.OutputGrad("X@GRAD", "X")}, {"Y", ctx.OutputGrad("Y@GRAD", "Y")}},
             {{"Out", ctx.InputGrad("Out@GRAD")}});
}

SCULL_REGISTER_OP(elementwise_add)
    .Doc(
        "X + Y, with broadcasting. The operand of lower rank starts at `axis` of the other; -1 aligns them "
        "at the end. Out shares X's LoD.")
    .Input("X")
    .Input("Y")
    .Output("Out")
    .With(DeclareAttrs)
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", ResultType(ctx)); })
    .GradMaker(MakeGradFromSchema);

SCULL_REGISTER_OP(elementwise_add_grad)
    .Doc("The gradient of elementwise_add.")
    .Input("X", kNoNeedBuffer)
    .Input("Y", kNoNeedBuffer)
    .Input("Out@GRAD")
    .Output("X@GRAD", kOptional)
    .Output("Y@GRAD", kOptional)
    .With(DeclareAttrs)
    .InferShape(InferGrad)
    .GradMaker(MakeAddSecondOrder);

}  // namespace
}  // namespace scull::operators
