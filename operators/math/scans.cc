#include "framework/compose.h"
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

DType ReadPositionDType(const ShapeContext& ctx, int64_t length) {
  const DType dtype = ctx.Int("dtype") == -1 ? DType::kInt64 : ReadDType(ctx, "dtype");
  SCULL_CHECK(dtype == DType::kInt32 || dtype == DType::kInt64, "dtype must be int32 or int64, but is {}",
              dtype);
  SCULL_CHECK(dtype == DType::kInt64 || length <= INT32_MAX, "{} positions do not fit int32", length);
  return dtype;
}

void InferPositions(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  if (HasKnownAxis(ctx)) CheckLaneAxis(ctx, "X");
  const Shape shape = PositionsShape(ctx);
  const int64_t length = ctx.is_run_time() && shape.Count() > 0 ? x.size() / shape.Count() : kUnknownSize;
  SCULL_CHECK(length != 0, "X has shape {}, so there is no element to choose", x.shape());
  ctx.SetOutput("Out", {ReadPositionDType(ctx, length), shape});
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

void InferScan(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  if (HasKnownAxis(ctx)) CheckLaneAxis(ctx, "X");
  const Shape shape = ctx.Bool("flatten") ? Shape{x.shape().Count()} : x.shape();
  ctx.SetOutput("Out", {x.dtype(), shape, LodIfRowsKept(x, shape)});
}

void DeclareScan(OpSchema& schema) {
  schema.Input("X").Output("Out").Attr("exclusive", false).Attr("reverse", false).InPir();
}

void InferCumprod(ShapeContext& ctx) {
  const Shape& shape = ctx.Input("X").shape();
  (shape.rank() == 0 ? Shape{1} : shape).ResolveAxis(ctx.Int("dim"));
  InferLikeX(ctx);
}

void InferRecords(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("x");
  CheckLaneAxis(ctx, "x");
  const int64_t length = x.rank() == 0 ? 1 : x.shape()[x.shape().ResolveAxis(ctx.Int("axis"))];
  ctx.SetOutput("out", x.type());
  ctx.SetOutput("indices", {ReadPositionDType(ctx, length), x.shape(), x.lod()});
}

void DeclareRecords(OpSchema& schema) {
  schema.Input("x")
      .Output("out")
      .Output("indices", kOptional | kNoGradient)
      .Attr("axis", -1)
      .Attr("dtype", 3)
      .InferShape(InferRecords)
      .GradMaker([](GradContext& ctx) {
        const bool is_number = ctx["x"].type().known() && ctx["x"].rank() == 0;
        ctx.AddGrad(
            "x", is_number ? ctx.Grad("out")
                           : AddAlongAxis(ctx["x"], ctx.Result("indices"), ctx.Grad("out"), ctx.Int("axis")));
      })
      .InPir();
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
    .With(DeclareScan)
    .Attr("axis", -1)
    .OverriddenBy("@axis")
    .Attr("flatten", false)
    .InferShape(InferScan)
    .GradOp(Gradient::kLinear);

// The sum of grad * exp(x - Out) over the results that hold x. To keep it in range, the positive and the
// negative terms are added apart, as logarithms.
void MakeLogcumsumexpGrad(GradContext& ctx) {
  constexpr double kLogOfNothing = -1e30;
  const Value out = ctx.Result("Out");
  const Value x = Reshape(ctx["X"], ShapeOf(out));
  const auto gather = [&](Value grad) {
    const Value counts = Apply("logical_and", Apply("greater_than", grad, FullLike(grad, 0)),
                               Apply("greater_than", out, FullLike(out, kLogOfNothing)));
    const Value terms = Where(counts, Apply("log", Where(counts, grad, FullLike(grad, 1))) - out,
                              FullLike(grad, kLogOfNothing));
    return Apply("exp",
                 ctx.CallAlike("logcumsumexp", {{"X", terms}}, {{"reverse", !ctx.Bool("reverse")}}) + x);
  };
  ctx.AddGrad("X", Reshape(gather(ctx.Grad("Out")) - gather(-ctx.Grad("Out")), ShapeOf(ctx["X"])));
}

SCULL_REGISTER_OP(logcumsumexp)
    .Doc("log(cumsum(exp(X))), without overflow. As in Paddle, a sum of 0 gives the lowest finite number.")
    .With(DeclareScan)
    .Attr("axis", -1)
    .Attr("flatten", false)
    .InferShape(InferScan)
    .GradMaker(MakeLogcumsumexpGrad);

// Up to the first zero of a lane, an element's share is a quotient. That zero's is what the products would be
// without it, and those behind it have none.
void MakeCumprodGrad(GradContext& ctx) {
  const Value x = ctx["X"];
  const auto add_up = [&](Value terms, bool is_reversed, bool is_exclusive) {
    return Apply("cumsum", terms,
                 {{"axis", ctx.Int("dim")},
                  {"reverse", is_reversed != ctx.Bool("reverse")},
                  {"exclusive", is_exclusive}});
  };
  const auto gather = [&](Value products) {
    return add_up(products * ctx.Grad("Out"), true, ctx.Bool("exclusive"));
  };
  const Value zeros = -Apply("abs", Apply("sign", x)) + 1;
  const Value first_zero = zeros * (-Apply("sign", add_up(zeros, false, true)) + 1);
  ctx.AddGrad("X", gather(ctx.Result("Out")) / (x + zeros) +
                       first_zero * gather(ctx.CallAlike("cumprod", {{"X", x + first_zero}})));
}

SCULL_REGISTER_OP(cumprod)
    .Doc("The running products along `dim`. `exclusive` and `reverse` are as in cumsum.")
    .With(DeclareScan)
    .RequiredAttr("dim", AttrType::kInt)
    .InferShape(InferCumprod)
    .GradMaker(MakeCumprodGrad);

SCULL_REGISTER_OP(cummax)
    .Doc(
        "The largest element so far along `axis`, and its position. NaN wins, and in a tie the later "
        "element. "
        "`dtype` is the code of int32 or int64.")
    .With(DeclareRecords);

SCULL_REGISTER_OP(cummin).Doc("As cummax, for the smallest element.").With(DeclareRecords);

}  // namespace
}  // namespace scull::operators
