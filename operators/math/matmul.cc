#include "operators/math/product_shape.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

template <ProductReader kRead>
TensorType ResultType(const ShapeContext& ctx) {
  CheckSameDType(ctx, "X", "Y");
  const Tensor& x = ctx.Input("X");
  const Shape result = kRead(ctx).result;
  const bool drops_lod = kRead == ReadMatmulV2 || kRead == ReadDot;  // As in Paddle.
  return {x.dtype(), result, drops_lod ? Lod() : LodIfRowsKept(x, result)};
}

template <ProductReader kRead>
void DeclareProduct(OpSchema& schema) {
  schema.Input("X").Input("Y").Output("Out").GradMaker(MakeGradFromSchema).InferShape([](ShapeContext& ctx) {
    ctx.SetOutput("Out", ResultType<kRead>(ctx));
  });
  schema.Cost([](const OpContext& ctx, const Tensor& out) {
    return static_cast<double>(out.size()) * static_cast<double>(kRead(ctx).depth);
  });
}

// A product is linear in each factor. So the second order is the op and its gradient again, with one factor
// replaced by what flows back to that factor's gradient.
void MakeSecondOrder(GradContext& ctx) {
  const std::string forward = ctx.type().substr(0, ctx.type().rfind("_grad"));
  for (const auto& [replaced, kept] : {std::pair<std::string, std::string>{"X", "Y"}, {"Y", "X"}}) {
    if (!ctx.HasOutputGrad(replaced + "@GRAD")) continue;
    SlotMap factors{{replaced, ctx.OutputGrad(replaced + "@GRAD")}, {kept, ctx.Input(kept)}};
    ctx.Append(forward, factors, {{"Out", ctx.InputGrad("Out@GRAD")}});
    factors["Out@GRAD"] = ctx.Input("Out@GRAD");
    ctx.Append(ctx.type(), factors, {{kept + "@GRAD", ctx.InputGrad(kept)}});
  }
}

template <ProductReader kRead>
void DeclareGradient(OpSchema& schema) {
  schema.Input("X")
      .Input("Y")
      .Input("Out@GRAD")
      .Output("X@GRAD", kOptional)
      .Output("Y@GRAD", kOptional)
      .GradMaker(MakeSecondOrder)
      .InferShape([](ShapeContext& ctx) {
        CheckType(ctx, "Out@GRAD", ResultType<kRead>(ctx));
        ctx.SetOutput("X@GRAD", ctx.Input("X").type());
        ctx.SetOutput("Y@GRAD", ctx.Input("Y").type());
      });
}

void DeclareMulAttrs(OpSchema& schema) {
  schema.Attr("x_num_col_dims", 1)
      .Attr("y_num_col_dims", 1)
      .IgnoredAttrs({"scale_x", "scale_y", "scale_out"});
}

void RefuseFusions(OpSchema& schema) {
  schema.FixedAttr("fuse_activation", "");
  for (const char* operand : {"X", "Y", "Out"}) {
    schema.FixedAttr(Format("fused_reshape_{}", operand), std::vector<int32_t>());
    schema.FixedAttr(Format("fused_transpose_{}", operand), std::vector<int32_t>());
  }
}

void DeclareMatmulV2Attrs(OpSchema& schema) {
  schema.Attr("trans_x", false).Attr("trans_y", false).With(RefuseFusions);
}

void DeclareMatmulAttrs(OpSchema& schema) {
  schema.Attr("transpose_X", false)
      .Attr("transpose_Y", false)
      .Attr("alpha", 1.0F)
      .FixedAttr("head_number", 1)
      .IgnoredAttrs({"Scale_x", "Scale_y", "Scale_out"})
      .With(RefuseFusions);
}

SCULL_REGISTER_OP(mul)
    .Doc(
        "The product of X and Y, each flattened to a matrix: its first x_num_col_dims or y_num_col_dims axes "
        "are the rows, and the rest the columns. Out has X's row axes, Y's column axes and X's LoD.")
    .With(DeclareProduct<ReadMul>)
    .With(DeclareMulAttrs);

SCULL_REGISTER_OP(mul_grad).Doc("The gradient of mul.").With(DeclareGradient<ReadMul>).With(DeclareMulAttrs);

SCULL_REGISTER_OP(matmul_v2)
    .Doc(
        "The matrix product over the last two axes, which trans_x and trans_y swap first. The axes in front "
        "broadcast. A vector counts as a row on the left and a column on the right, and that axis is then "
        "dropped.")
    .With(DeclareProduct<ReadMatmulV2>)
    .With(DeclareMatmulV2Attrs);

SCULL_REGISTER_OP(matmul_v2_grad)
    .Doc("The gradient of matmul_v2.")
    .With(DeclareGradient<ReadMatmulV2>)
    .With(DeclareMatmulV2Attrs);

SCULL_REGISTER_OP(matmul)
    .Doc(
        "alpha times the matrix product, much as in matmul_v2. But nothing broadcasts except a lone matrix, "
        "vectors can be transposed too, and Out shares X's LoD.")
    .With(DeclareProduct<ReadMatmul>)
    .With(DeclareMatmulAttrs);

SCULL_REGISTER_OP(matmul_grad)
    .Doc("The gradient of matmul.")
    .With(DeclareGradient<ReadMatmul>)
    .With(DeclareMatmulAttrs);

SCULL_REGISTER_OP(bmm)
    .Doc("The products of two equally long stacks of matrices.")
    .With(DeclareProduct<ReadBmm>)
    .LowersTo([](Builder& b) { b.Become("matmul"); });
SCULL_REGISTER_OP(bmm_grad)
    .Doc("The gradient of bmm.")
    .With(DeclareGradient<ReadBmm>)
    .LowersTo([](Builder& b) { b.Become("matmul_grad"); });

SCULL_REGISTER_OP(dot)
    .Doc("The inner product of two vectors, or of each row of X with that of Y.")
    .With(DeclareProduct<ReadDot>);
SCULL_REGISTER_OP(dot_grad).Doc("The gradient of dot.").With(DeclareGradient<ReadDot>);

}  // namespace
}  // namespace scull::operators
