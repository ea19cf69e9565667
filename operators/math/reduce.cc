#include "framework/reduced_shape.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

using ResultRule = TensorType (*)(const ShapeContext&);

void DeclareAttrs(OpSchema& schema) {
  schema.Attr("dim", std::vector{0})
      .OverriddenBy("@dim")
      .OverriddenBy("@dim[]", kList)
      .Attr("keep_dim", false)
      .Attr("reduce_all", false)
      .Attr("in_dtype", -1)
      .Attr("out_dtype", -1);
}

TensorType ReducedType(const ShapeContext& ctx, DType dtype) {
  if (ctx.IsKnown("dim") || ctx.Bool("reduce_all")) return {dtype, ReadReduction(ctx).result};
  const int rank = ctx.Input("X").rank();
  if (ctx.Bool("keep_dim")) return {dtype, Shape::Filled(rank, kUnknownSize)};
  const int64_t axes = CountEntries(ctx, "dim", "@dim", "@dim[]");
  if (axes == kUnknownSize) return {};
  return {dtype, Shape::Filled(axes == 0 ? 0 : std::max<int64_t>(rank - axes, 0), kUnknownSize)};
}

TensorType SumType(const ShapeContext& ctx) {
  DType dtype = DTypeFromCode(ctx.Int("out_dtype"));
  if (dtype == DType::kUnknown) {
    dtype = ctx.Input("X").dtype();
    if (dtype == DType::kBool || dtype == DType::kInt32) dtype = DType::kInt64;
  }
  SCULL_CHECK(dtype == DType::kFloat32 || dtype == DType::kFloat64 || dtype == DType::kInt32 ||
                  dtype == DType::kInt64,
              "the sum must be float32, float64, int32 or int64, but would be {}", dtype);
  return ReducedType(ctx, dtype);
}

TensorType MeanType(const ShapeContext& ctx) {
  const DType dtype = ctx.Input("X").dtype();
  const DType asked = DTypeFromCode(ctx.Int("out_dtype"));
  SCULL_CHECK(asked == DType::kUnknown || asked == dtype, "out_dtype must be -1 or X's, {}, but is {}", dtype,
              asked);
  return ReducedType(ctx, dtype);
}

TensorType ScalarType(const ShapeContext& ctx) { return {ctx.Input("X").dtype()}; }

template <ResultRule kResult>
void InferGrad(ShapeContext& ctx) {
  TensorType result = kResult(ctx);
  // Programs from before Paddle 2.5 have [1] for rank 0.
  if (result.shape.rank() == 0 && ctx.Input("Out@GRAD").rank() == 1) result.shape = {1};
  CheckType(ctx, "Out@GRAD", result);
  ctx.SetOutput("X@GRAD", ctx.Input("X").type());
}

// A reduction is linear, so it is the gradient of its gradient.
void MakeSecondOrder(GradContext& ctx) {
  ctx.Append(ctx.type().substr(0, ctx.type().rfind("_grad")), {{"X", ctx.OutputGrad("X@GRAD")}},
             {{"Out", ctx.InputGrad("Out@GRAD")}});
}

template <ResultRule kResult>
void DeclareForward(OpSchema& schema) {
  schema.Input("X")
      .Output("Out")
      .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", kResult(ctx)); })
      .GradMaker(MakeGradFromSchema);
}

template <ResultRule kResult>
void DeclareGrad(OpSchema& schema) {
  schema.Input("X", kNoNeedBuffer)
      .Input("Out@GRAD")
      .Output("X@GRAD")
      .InferShape(InferGrad<kResult>)
      .GradMaker(MakeSecondOrder);
}

SCULL_REGISTER_OP(reduce_sum)
    .Doc(
        "Sums over the axes in `dim`, or over all if that is empty or reduce_all is set. keep_dim leaves "
        "them in, with size 1. X is first cast to out_dtype; -1 stands for int64 if X is bool or int32, and "
        "otherwise for X's own.")
    .With(DeclareForward<SumType>)
    .With(DeclareAttrs);
SCULL_REGISTER_OP(reduce_sum_grad)
    .Doc("The gradient of reduce_sum.")
    .With(DeclareGrad<SumType>)
    .With(DeclareAttrs);

SCULL_REGISTER_OP(reduce_mean)
    .Doc("The mean over the axes that reduce_sum would sum over. That of no elements is NaN.")
    .With(DeclareForward<MeanType>)
    .With(DeclareAttrs);
SCULL_REGISTER_OP(reduce_mean_grad)
    .Doc("The gradient of reduce_mean.")
    .With(DeclareGrad<MeanType>)
    .With(DeclareAttrs);

SCULL_REGISTER_OP(mean).Doc("The mean of all elements, with rank 0.").With(DeclareForward<ScalarType>);
SCULL_REGISTER_OP(mean_grad).Doc("The gradient of mean.").With(DeclareGrad<ScalarType>);

}  // namespace
}  // namespace scull::operators
