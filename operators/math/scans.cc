#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

bool HasKnownAxis(const ShapeContext& ctx) { return !ctx.Bool("flatten") && ctx.IsKnown("axis"); }

Shape PositionsShape(const ShapeContext& ctx) {
  const Shape& x = ctx.Input("X").shape();
  const bool keeps_rank = ctx.Bool("keepdims");
  if (ctx.Bool("flatten")) return Shape::Filled(keeps_rank ? x.rank() : 0, 1);
  if (x.rank() == 0) return Shape::Filled(keeps_rank ? 1 : 0, 1);
  if (!ctx.IsKnown("axis")) return Shape::Filled(keeps_rank ? x.rank() : x.rank() - 1, kUnknownSize);
  const int axis = x.ResolveAxis(ctx.Int("axis"));
  return x.Slice(0, axis).Append(Shape::Filled(keeps_rank ? 1 : 0, 1)).Append(x.Slice(axis + 1, x.rank()));
}

void InferPositions(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  if (HasKnownAxis(ctx)) CheckLaneAxis(ctx, "X");
  const DType dtype = ctx.Int("dtype") == -1 ? DType::kInt64 : ReadDType(ctx, "dtype");
  SCULL_CHECK(dtype == DType::kInt32 || dtype == DType::kInt64, "dtype must be int32 or int64, but is {}",
              dtype);
  const Shape shape = PositionsShape(ctx);
  if (ctx.is_run_time() && shape.Count() > 0) {
    const int64_t length = x.size() / shape.Count();
    SCULL_CHECK(length > 0, "X has shape {}, so there is no element to choose", x.shape());
    SCULL_CHECK(dtype == DType::kInt64 || length <= INT32_MAX, "{} positions do not fit int32", length);
  }
  ctx.SetOutput("Out", {dtype, shape});
}

void DeclarePositions(OpSchema& schema) {
  schema.Input("X", kNoGradient)
      .Output("Out", kNoGradient)
      .Attr("axis", int64_t{0})
      .OverriddenBy("@axis")
      .Attr("keepdims", false)
      .Attr("flatten", false)
      .Attr("dtype", 3)
      .InferShape(InferPositions);
}

TensorType CumsumType(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  if (HasKnownAxis(ctx)) CheckLaneAxis(ctx, "X");
  const Shape shape = ctx.Bool("flatten") ? Shape{x.shape().Count()} : x.shape();
  return {x.dtype(), shape, LodIfRowsKept(x, shape)};
}

SCULL_REGISTER_OP(arg_max)
    .Doc(
        "The position of the first largest element along `axis`, or with `flatten` in all of X. NaN is "
        "passed over. `dtype` is the code of int32 or int64.")
    .With(DeclarePositions)
    .InPir("argmax");

SCULL_REGISTER_OP(arg_min)
    .Doc("As arg_max, for the smallest element.")
    .With(DeclarePositions)
    .InPir("argmin");

SCULL_REGISTER_OP(cumsum)
    .Doc(
        "The running sums along `axis`, or with `flatten` through all of X. `exclusive` leaves out each "
        "element's own term, and `reverse` starts at the end.")
    .Input("X")
    .Output("Out")
    .Attr("axis", -1)
    .OverriddenBy("@axis")
    .Attr("flatten", false)
    .Attr("exclusive", false)
    .Attr("reverse", false)
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", CumsumType(ctx)); })
    .GradOp(Gradient::kLinear)
    .InPir();

}  // namespace
}  // namespace scull::operators
