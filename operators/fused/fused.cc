// The ops that the passes bring in for float32 on the CPU.
#include "framework/op_info.h"
#include "operators/broadcasting.h"
#include "operators/costs.h"
#include "operators/fused/fused_shapes.h"
#include "operators/image/image_shapes.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

using internal::kOnlyPrepared;

// Out is the activation of the op's own result, plus Bias along the last axis, plus Residual.
void DeclareEpilogue(OpSchema& schema) {
  schema.Input("Bias", kOptional)
      .Input("Residual", kOptional)
      .Output("Out")
      .Attr("@activation", std::vector<float>(5))
      .Attr("@lod_from", "");
}

void SetResult(ShapeContext& ctx, Shape shape) {
  const std::string& lod_from = ctx.String("@lod_from");
  const Tensor* residual = ctx.OptionalInput("Residual");
  if (residual != nullptr) {
    SCULL_CHECK(residual->dtype() == DType::kFloat32, "its result is float32, and is added to {}",
                residual->dtype());
    const auto [own, other] = AlignOperands(shape, residual->shape(), -1);
    shape = Broadcast(own, other);
  }
  const Tensor* source = lod_from == "X" ? &ctx.Input("X") : lod_from == "Residual" ? residual : nullptr;
  ctx.SetOutput("Out", {DType::kFloat32, shape, source == nullptr ? Lod() : LodIfRowsKept(*source, shape)});
}

void InferConv(ShapeContext& ctx) {
  CheckSameDType(ctx, "Input", "Filter");
  SetResult(ctx, internal::ConvShape(ctx).output.shape());
}

void InferConvTranspose(ShapeContext& ctx) {
  CheckSameDType(ctx, "Input", "Filter");
  SetResult(ctx, internal::ConvTransposeShape(ctx).output.shape());
}

void InferLinear(ShapeContext& ctx) {
  CheckSameDType(ctx, "X", "Y");
  SetResult(ctx, LinearShape(ctx));
}

void InferAffine(ShapeContext& ctx) {
  CheckSameDType(ctx, "X", "Scale");
  const Shape& x = ctx.Input("X").shape();
  SCULL_CHECK(x.rank() > 0 && Agree(x.back(), ctx.Input("Scale").size()), "X must have {} channels",
              ctx.Input("Scale").size());
  SetResult(ctx, x);
}

void InferShuffle(ShapeContext& ctx) {
  const Shape& result = ctx.Input("Result").shape();
  ctx.SetOutput("Out", {DType::kFloat32, {result[0], result[2], result[3], result[1]}});
}

void DeclareConvolution(OpSchema& schema) {
  schema.Input("Filter", kOnlyPrepared)
      .Input("Input")
      .Input("Scale", kOnlyPrepared | kOptional)
      .With(DeclareEpilogue)
      .Attr("strides", std::vector{1, 1})
      .Attr("paddings", std::vector{0, 0})
      .Attr("padding_algorithm", "EXPLICIT")
      .Attr("dilations", std::vector{1, 1})
      .Attr("groups", 1)
      .Attr("data_format", "NHWC");
}

SCULL_REGISTER_OP(private_conv2d)
    .Doc("conv2d of NHWC images, with each output channel's weights times its Scale.")
    .With(DeclareConvolution)
    .Attr("@fourier", false)
    .Attr("@paired", false)
    .Attr("@winograd", false)
    .InferShape(InferConv)
    .Cost(CountFilterProducts);

SCULL_REGISTER_OP(private_conv2d_transpose)
    .Doc("The same for a conv2d_transpose of one group, whose windows tile its output.")
    .With(DeclareConvolution)
    .Attr("output_padding", std::vector<int32_t>())
    .Attr("output_size", std::vector<int32_t>())
    .InferShape(InferConvTranspose)
    .Cost([](const OpContext& ctx, const Tensor& /*out*/) {
      return CountFilterProducts(ctx, ctx.Input("Input"));
    });

SCULL_REGISTER_OP(private_linear)
    .Doc(
        "X times the matrix Y, each column times its Scale. Without x_num_col_dims, X's last axis is its "
        "columns.")
    .Input("Y", kOnlyPrepared)
    .Input("X")
    .Input("Scale", kOnlyPrepared | kOptional)
    .With(DeclareEpilogue)
    .Attr("x_num_col_dims", 0)
    .Attr("@paired", false)
    .Attr("@transposed", false)
    .InferShape(InferLinear)
    .Cost([](const OpContext& ctx, const Tensor& out) { return CountRowProducts(ctx.Inputs("Y"), out); });

SCULL_REGISTER_OP(private_affine)
    .Doc("X times Scale, along the last axis.")
    .Input("X")
    .Input("Scale")
    .With(DeclareEpilogue)
    .InferShape(InferAffine);

SCULL_REGISTER_OP(private_shuffle)
    .Doc(
        "For the NHWC twins X and Out: the image is reshaped like Grouped, its axes 1 and 2 change places, "
        "and it is reshaped like Result.")
    .Input("X")
    .Input("Grouped", kNoNeedBuffer)
    .Input("Result", kNoNeedBuffer)
    .Output("Out")
    .InferShape(InferShuffle)
    .Is(kMovesOnly);

}  // namespace
}  // namespace scull::operators
