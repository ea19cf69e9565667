#include "operators/tensor/moves.h"
#include "operators/tensor/padding.h"

namespace scull::operators {
namespace {

TensorType PaddedBy(const Tensor& x, const Padding& padding) {
  Shape shape = x.shape();
  for (int axis = padding.first_axis; axis < padding.last_axis; ++axis) {
    const int64_t size = shape[axis];
    const int64_t before = padding.before[axis];
    const int64_t after = padding.after[axis];
    if (size == kUnknownSize) continue;
    SCULL_CHECK(before >= -size && after >= -size && !__builtin_add_overflow(size, before, &shape[axis]) &&
                    !__builtin_add_overflow(shape[axis], after, &shape[axis]) && shape[axis] >= 0,
                "axis {} has size {} and cannot be padded by {} and {}", axis, size, before, after);
    SCULL_CHECK(padding.mode == PadMode::kConstant || size > 0,
                "axis {} is empty and has nothing to pad with", axis);
    SCULL_CHECK(padding.mode != PadMode::kReflect || std::max(before, after) < size,
                "to reflect axis {}, its size {} must exceed its paddings {} and {}", axis, size, before,
                after);
  }
  return {x.dtype(), shape, LodIfRowsKept(x, shape)};
}

TensorType Padded(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  return PaddedBy(x, ReadPadding(ctx, x.rank()));
}

TensorType BeforePadding(const ShapeContext& ctx) {
  const Tensor& out = ctx.Input("Out@GRAD");
  Padding padding = ReadPadding(ctx, out.rank());
  for (int axis = 0; axis < out.rank(); ++axis) {
    padding.before[axis] = -padding.before[axis];
    padding.after[axis] = -padding.after[axis];
  }
  return PaddedBy(out, padding);
}

template <int kRank>
TensorType PaddedImage(const ShapeContext& ctx) {
  CheckRank(ctx, "X", kRank);
  const Tensor& x = ctx.Input("X");
  if (ctx.IsKnown("paddings")) return PaddedBy(x, ReadImagePadding(ctx, kRank));
  const Padding padding = ReadImagePaddingMode(ctx, kRank);
  TensorType result = x.type();
  for (int axis = padding.first_axis; axis < padding.last_axis; ++axis) result.shape[axis] = kUnknownSize;
  return result;
}

// The padding is no part of what is linear.
void DeclareSecondOrder(OpSchema& grad) {
  grad.GradMaker([](GradContext& ctx) {
    ctx.Append(ForwardType(ctx), {{"X", ctx.OutputGrad("X@GRAD")}}, {{"Out", ctx.InputGrad("Out@GRAD")}},
               {{ctx.type() == "pad3d_grad" ? "value" : "pad_value", 0.0F}});
  });
}

void DeclarePad(OpSchema& schema) {
  schema.RequiredAttr("paddings", AttrType::kInts).Attr("pad_value", 0.0F).OverriddenBy("@pad_value");
}

void DeclareImagePad(OpSchema& schema) {
  schema.Attr("paddings", std::vector<int32_t>()).OverriddenBy("Paddings").Attr("mode", "constant");
}

SCULL_REGISTER_OP(pad)
    .Doc(
        "Surrounds X with pad_value. `paddings` has two entries for each axis: how many go in front, and how "
        "many behind. Out shares X's LoD if the number of rows stays.")
    .With(DeclareMove<Padded>)
    .With(DeclarePad)
    .GradMaker(MakeGradFromSchema)
    .InPir();
SCULL_REGISTER_OP(pad_grad)
    .Doc("The gradient of pad.")
    .With(DeclareInverseMove<BeforePadding>)
    .With(DeclarePad)
    .With(DeclareSecondOrder);

SCULL_REGISTER_OP(pad2d)
    .Doc(
        "Pads images at the top, bottom, left and right; a negative entry crops. `mode` is constant, "
        "reflect, edge or circular.")
    .With(DeclareMove<PaddedImage<4>>)
    .With(DeclareImagePad)
    .Attr("pad_value", 0.0F)
    .Attr("data_format", "NCHW")
    .LayoutAttr("data_format")
    .GradOp(Gradient::kLinear, DeclareSecondOrder);

SCULL_REGISTER_OP(pad3d)
    .Doc(
        "Pads volumes at the left, right, top, bottom, front and back; a negative entry crops. `mode` is "
        "constant, reflect, replicate or circular.")
    .With(DeclareMove<PaddedImage<5>>)
    .With(DeclareImagePad)
    .Attr("value", 0.0F)
    .Attr("data_format", "NCDHW")
    .GradOp(Gradient::kLinear, DeclareSecondOrder)
    .InPir({.renamed = {{"pad_value", "value"}}});

}  // namespace
}  // namespace scull::operators
