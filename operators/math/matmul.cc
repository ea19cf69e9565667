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
  schema.Input("X").Input("Y").Output("Out").GradOp(Gradient::kBilinear).InferShape([](ShapeContext& ctx) {
    ctx.SetOutput("Out", ResultType<kRead>(ctx));
  });
  schema.Cost([](const OpContext& ctx, const Tensor& out) {
    return static_cast<double>(out.size()) * static_cast<double>(kRead(ctx).depth);
  });
}

void RefuseFusions(OpSchema& schema) {
  schema.FixedAttr("fuse_activation", "");
  for (const char* operand : {"X", "Y", "Out"}) {
    schema.FixedAttr(Format("fused_reshape_{}", operand), std::vector<int32_t>());
    schema.FixedAttr(Format("fused_transpose_{}", operand), std::vector<int32_t>());
  }
}

SCULL_REGISTER_OP(mul)
    .Doc(
        "The product of X and Y, each flattened to a matrix: its first x_num_col_dims or y_num_col_dims axes "
        "are the rows, and the rest the columns. Out has X's row axes, Y's column axes and X's LoD.")
    .With(DeclareProduct<ReadMul>)
    .Attr("x_num_col_dims", 1)
    .Attr("y_num_col_dims", 1)
    .IgnoredAttrs({"scale_x", "scale_y", "scale_out"})
    .InPir("matmul_with_flatten");

SCULL_REGISTER_OP(matmul_v2)
    .Doc(
        "The matrix product over the last two axes, which trans_x and trans_y swap first. The axes in front "
        "broadcast. A vector counts as a row on the left and a column on the right, and that axis is then "
        "dropped.")
    .With(DeclareProduct<ReadMatmulV2>)
    .Attr("trans_x", false)
    .Attr("trans_y", false)
    .With(RefuseFusions)
    .InPir({.name = "matmul", .renamed = {{"transpose_x", "trans_x"}, {"transpose_y", "trans_y"}}});

SCULL_REGISTER_OP(matmul)
    .Doc(
        "alpha times the matrix product, much as in matmul_v2. But nothing broadcasts except a lone matrix, "
        "vectors can be transposed too, and Out shares X's LoD.")
    .With(DeclareProduct<ReadMatmul>)
    .Attr("transpose_X", false)
    .Attr("transpose_Y", false)
    .Attr("alpha", 1.0F)
    .FixedAttr("head_number", 1)
    .IgnoredAttrs({"Scale_x", "Scale_y", "Scale_out"})
    .With(RefuseFusions)
    .InPir({.name = "legacy_matmul",
            .renamed = {{"transpose_x", "transpose_X"}, {"transpose_y", "transpose_Y"}}});

SCULL_REGISTER_OP(bmm)
    .Doc("The products of two equally long stacks of matrices.")
    .With(DeclareProduct<ReadBmm>)
    .LowersTo([](Builder& b) { b.Become("matmul"); })
    .GradOp(Gradient::kBilinear,
            [](OpSchema& grad) { grad.LowersTo([](Builder& b) { b.Become("matmul_grad"); }); })
    .InPir();

SCULL_REGISTER_OP(dot)
    .Doc("The inner product of two vectors, or of each row of X with that of Y.")
    .With(DeclareProduct<ReadDot>)
    .InPir();

SCULL_REGISTER_OP(private_linear_v2)
    .Input("X")
    .Input("Y")
    .Input("Bias")
    .Output("Out")
    .Attr("trans_y", false)
    .InPir({.renamed = {{"transpose_weight", "trans_y"}}})
    .LowersTo([](Builder& b) { b.Set("Out", b.CallAlike("matmul_v2") + b["Bias"]); });

}  // namespace
}  // namespace scull::operators
