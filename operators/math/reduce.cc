#include "framework/compose.h"
#include "operators/math/reduced_shape.h"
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
  using enum DType;
  constexpr std::array kSums{kFloat32, kFloat64, kComplex64, kComplex128, kUInt8,
                             kInt8,    kInt16,   kInt32,     kInt64};
  SCULL_CHECK(std::ranges::count(kSums, dtype) > 0,
              "the sum must be float32, float64, complex, uint8 or a signed integer, but would be {}", dtype);
  return ReducedType(ctx, dtype);
}

TensorType MeanType(const ShapeContext& ctx) {
  const DType dtype = ctx.Input("X").dtype();
  const DType asked = DTypeFromCode(ctx.Int("out_dtype"));
  SCULL_CHECK(asked == DType::kUnknown || asked == dtype, "out_dtype must be -1 or X's, {}, but is {}", dtype,
              asked);
  return ReducedType(ctx, dtype);
}

TensorType ProductType(const ShapeContext& ctx) { return ReducedType(ctx, ctx.Input("X").dtype()); }

TensorType ExtremeType(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  TensorType result = ReducedType(ctx, x.dtype());
  SCULL_CHECK(!ctx.is_run_time() || x.size() > 0 || result.shape.Count() == 0,
              "X has shape {}, so there is no element to choose", x.shape());
  return result;
}

TensorType TruthType(const ShapeContext& ctx) { return ReducedType(ctx, DType::kBool); }

template <ReductionReader kRead>
TensorType TypeBy(const ShapeContext& ctx) {
  return {ctx.Input("X").dtype(), kRead(ctx).result};
}

TensorType ScalarType(const ShapeContext& ctx) { return {ctx.Input("X").dtype()}; }

template <ResultRule kResult, Gradient kGradient = Gradient::kFromResult>
void DeclareForward(OpSchema& schema) {
  schema.Input("X")
      .Output("Out")
      .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", kResult(ctx)); })
      .GradOp(kGradient);
}

void DeclareExtreme(OpSchema& schema) {
  schema.With(DeclareForward<ExtremeType>).With(DeclareAttrs).AxesAttr("dim");
}

void DeclareQuantifier(OpSchema& schema) {
  schema.Input("X", kNoGradient)
      .Output("Out", kNoGradient)
      .With(DeclareAttrs)
      .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", TruthType(ctx)); });
}

void InferNorm(ShapeContext& ctx) {
  ctx.SetOutput("Out", {ctx.Input("X").dtype(), ctx.Input("X").shape()});
  ctx.SetOutput("Norm", TypeBy<ReadLanes>(ctx));
}

PirSpelling Spelled(std::string_view name) {
  return {.name = name, .renamed = {{"axis", "dim"}, {"keepdim", "keep_dim"}, {"dtype", "out_dtype"}}};
}

SCULL_REGISTER_OP(reduce_sum)
    .Doc(
        "Sums over the axes in `dim`, or over all if that is empty or reduce_all is set. keep_dim leaves "
        "them in, with size 1. X is first cast to out_dtype; -1 stands for int64 if X is bool or int32, and "
        "otherwise for X's own.")
    .With(DeclareForward<SumType, Gradient::kLinear>)
    .With(DeclareAttrs)
    .AxesAttr("dim")
    .InPir(Spelled("sum"));

SCULL_REGISTER_OP(reduce_mean)
    .Doc("The mean over the axes that reduce_sum would sum over. That of no elements is NaN.")
    .With(DeclareForward<MeanType, Gradient::kLinear>)
    .With(DeclareAttrs)
    .AxesAttr("dim")
    .InPir(Spelled("mean"));

SCULL_REGISTER_OP(mean)
    .Doc("The mean of all elements, with rank 0.")
    .With(DeclareForward<ScalarType>)
    .GradOp(Gradient::kLinear,
            [](OpSchema& grad) {
              grad.LowersTo([](Builder& b) { b.Become("reduce_mean_grad", {}, {{"reduce_all", true}}); });
            })
    .LowersTo([](Builder& b) { b.Become("reduce_mean", {}, {{"reduce_all", true}}); })
    .InPir("mean_all");

SCULL_REGISTER_OP(reduce_max)
    .Doc(
        "The largest element over the axes that reduce_sum would sum over. NaN wins. In a tie, each element "
        "gets all of the gradient.")
    .With(DeclareExtreme)
    .InPir(Spelled("max"));

SCULL_REGISTER_OP(reduce_amax)
    .Doc("As reduce_max, but elements in a tie share the gradient.")
    .With(DeclareExtreme)
    .LowersTo([](Builder& b) { b.Become("reduce_max"); })
    .InPir(Spelled("amax"));

SCULL_REGISTER_OP(reduce_min)
    .Doc("As reduce_max, for the smallest.")
    .With(DeclareExtreme)
    .InPir(Spelled("min"));

SCULL_REGISTER_OP(reduce_amin)
    .Doc("As reduce_min, but elements in a tie share the gradient.")
    .With(DeclareExtreme)
    .LowersTo([](Builder& b) { b.Become("reduce_min"); })
    .InPir(Spelled("amin"));

SCULL_REGISTER_OP(reduce_prod)
    .Doc("The product over the axes that reduce_sum would sum over.")
    .With(DeclareForward<ProductType>)
    .With(DeclareAttrs)
    .InPir(Spelled("prod"));

SCULL_REGISTER_OP(reduce_all)
    .Doc("Whether all elements are nonzero, over the axes that reduce_sum would sum over.")
    .With(DeclareQuantifier)
    .InPir(Spelled("all"));
SCULL_REGISTER_OP(reduce_any)
    .Doc("Whether any element is nonzero, over the axes that reduce_sum would sum over.")
    .With(DeclareQuantifier)
    .InPir(Spelled("any"));

SCULL_REGISTER_OP(logsumexp)
    .Doc("log(sum(exp(X))) over the axes in `axis`, or over all if that is empty or reduce_all is set.")
    .With(DeclareForward<TypeBy<ReadLogsumexp>>)
    .Attr("axis", std::vector{0})
    .Attr("keepdim", false)
    .Attr("reduce_all", false)
    .InPir();

SCULL_REGISTER_OP(p_norm)
    .Doc(
        "The norm of order `porder` along `axis`, or with `asvector` of all of X. Order 0 counts the "
        "nonzeros, and the infinite orders give the largest and the smallest magnitude. `epsilon` is added "
        "to the divisor of the gradient.")
    .With(DeclareForward<TypeBy<ReadPNorm>>)
    .Attr("porder", 2.0F)
    .Attr("axis", -1)
    .Attr("epsilon", 1e-12F)
    .Attr("keepdim", false)
    .Attr("asvector", false)
    .InPir();

SCULL_REGISTER_OP(norm)
    .Doc("X / Norm, where Norm is sqrt(sum(X²) + epsilon) along `axis`.")
    .Input("X")
    .Output("Out")
    .Output("Norm", kOptional | kNoGradient)
    .RequiredAttr("axis", AttrType::kInt)
    .Attr("epsilon", 1e-10F)
    .Attr("is_test", false)  // It changes nothing, but Paddle cannot run a norm_grad that lacks it.

    .InferShape(InferNorm)
    .GradOp(Gradient::kFromInputs, [](OpSchema& grad) { grad.Input("Norm"); })
    .InPir();

SCULL_REGISTER_OP(private_frobenius_norm)
    .Input("X")
    .Output("Out")
    .With(DeclareAttrs)
    .InPir(Spelled("frobenius_norm"))
    .LowersTo([](Builder& b) {
      b.Set("Out", Apply("sqrt", b.CallAlike("reduce_sum", {{"X", Apply("square", b["X"])}})));
    });

}  // namespace
}  // namespace scull::operators
