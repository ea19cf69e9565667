#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

int64_t ReadSize(const ShapeContext& ctx, Name attribute) {
  if (!ctx.IsKnown(attribute)) return kUnknownSize;
  SCULL_CHECK(ctx.Int(attribute) >= 0, "{} must not be negative, but is {}", attribute.text(),
              ctx.Int(attribute));
  return ctx.Int(attribute);
}

void InferEye(ShapeContext& ctx) {
  const int64_t rows = ReadSize(ctx, "num_rows");
  const bool is_square = ctx.IsKnown("num_columns") && ctx.Int("num_columns") == -1;
  ctx.SetOutput("Out", {ReadDType(ctx, "dtype"), {rows, is_square ? rows : ReadSize(ctx, "num_columns")}});
}

SCULL_REGISTER_OP(eye)
    .Doc("A matrix with ones on its main diagonal and zeros elsewhere. It is square if num_columns is -1.")
    .Output("Out", kNoGradient)
    .Attr("num_rows", int64_t{-1})
    .OverriddenBy("@num_rows")
    .Attr("num_columns", int64_t{-1})
    .OverriddenBy("@num_columns")
    .Attr("dtype", static_cast<int>(DType::kFloat32))
    .InferShape(InferEye)
    .InPir();

void SetOneHot(ShapeContext& ctx, Shape labels) {
  CheckIntegers(ctx, "X");
  ctx.SetOutput("Out",
                {ReadDType(ctx, "dtype"), labels.Append(ReadSize(ctx, "depth")), ctx.Input("X").lod()});
}

void InferOneHotOfColumn(ShapeContext& ctx) {
  const Shape& x = ctx.Input("X").shape();
  SCULL_CHECK(x.rank() >= 2 && Agree(x.back(), 1), "X must have shape [N, ..., 1], but has {}", x);
  SetOneHot(ctx, x.Slice(0, x.rank() - 1));
}

void DeclareOneHot(OpSchema& schema) {
  schema.Input("X", kNoGradient)
      .Output("Out", kNoGradient)
      .Attr("depth", -1)
      .OverriddenBy("depth_tensor")
      .Attr("dtype", static_cast<int>(DType::kFloat32))
      .Attr("allow_out_of_range", false);
}

SCULL_REGISTER_OP(one_hot_v2)
    .Doc(
        "For each index in X, `depth` zeros along a new last axis, with a one at that index. An index "
        "outside them is an error, unless allow_out_of_range.")
    .With(DeclareOneHot)
    .InferShape([](ShapeContext& ctx) { SetOneHot(ctx, ctx.Input("X").shape()); })
    .InPir("one_hot");

SCULL_REGISTER_OP(one_hot)
    .Doc("As one_hot_v2, but the new axis replaces X's last, which has size 1.")
    .With(DeclareOneHot)
    .InferShape(InferOneHotOfColumn);

}  // namespace
}  // namespace scull::operators
