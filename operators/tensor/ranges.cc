#include <cmath>

#include "framework/elements.h"
#include "operators/shape_rules.h"

// Ops that count: along a range, along a diagonal, or a tensor's own sizes.
namespace scull::operators {
namespace {

constexpr int kScalarInput = kNoGradient | kReadByShapeRule;

void CheckScalar(const ShapeContext& ctx, Name slot) {
  const Shape& shape = ctx.Input(slot).shape();
  SCULL_CHECK(Agree(shape.Count(), 1), "{} must hold one element, but has shape {}", slot.text(), shape);
}

// The division is done in the range's own precision, as Paddle does it.
Number CountSteps(DType dtype, Number start, Number end, Number step) {
  if (dtype == DType::kFloat32)
    return std::ceil((static_cast<float>(end) - static_cast<float>(start)) / static_cast<float>(step));
  if (dtype == DType::kFloat64)
    return std::ceil((static_cast<double>(end) - static_cast<double>(start)) / static_cast<double>(step));
  return std::ceil((end - start) / step);
}

void InferRange(ShapeContext& ctx) {
  for (const Name slot : {Name("Start"), Name("End"), Name("Step")}) {
    CheckScalar(ctx, slot);
    CheckSameDType(ctx, "Start", slot);
  }
  const DType dtype = ctx.Input("Start").dtype();
  if (!ctx.is_run_time()) return ctx.SetOutput("Out", {dtype, {kUnknownSize}});
  const Number start = ReadElement(ctx.Input("Start"), 0);
  const Number end = ReadElement(ctx.Input("End"), 0);
  const Number step = ReadElement(ctx.Input("Step"), 0);
  const bool approaches = step > 0 ? start <= end : step < 0 && start >= end;
  const Number count = approaches ? CountSteps(dtype, start, end, step) : 0;
  SCULL_CHECK(approaches && count < 0x1p63, "steps of {} do not lead from {} to {}", SpellNumber(step),
              SpellNumber(start), SpellNumber(end));
  ctx.SetOutput("Out", {dtype, {static_cast<int64_t>(count)}});
}

SCULL_REGISTER_OP(range)
    .Doc("The numbers from Start up to End, which is left out, in steps of Step.")
    .Input("Start", kScalarInput)
    .Input("End", kScalarInput)
    .Input("Step", kScalarInput)
    .Output("Out", kNoGradient)
    .InferShape(InferRange);

void InferLinspace(ShapeContext& ctx) {
  for (const Name slot : {Name("Start"), Name("Stop"), Name("Num")}) CheckScalar(ctx, slot);
  CheckIntegers(ctx, "Num");
  const DType dtype = ctx.Int("dtype") == -1 ? ctx.Input("Start").dtype() : ReadDType(ctx, "dtype");
  if (!ctx.is_run_time()) return ctx.SetOutput("Out", {dtype, {kUnknownSize}});
  const auto count = static_cast<int64_t>(ReadElement(ctx.Input("Num"), 0));
  SCULL_CHECK(count > 0, "Num must be positive, but is {}", count);
  ctx.SetOutput("Out", {dtype, {count}});
}

SCULL_REGISTER_OP(linspace)
    .Doc("Num evenly spaced numbers from Start to Stop. `dtype` is a dtype's code, or -1 for that of Start.")
    .Input("Start", kNoGradient)
    .Input("Stop", kNoGradient)
    .Input("Num", kScalarInput)
    .Output("Out", kNoGradient)
    .Attr("dtype", -1)
    .InferShape(InferLinspace);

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
    .InferShape(InferEye);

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
    .InferShape([](ShapeContext& ctx) { SetOneHot(ctx, ctx.Input("X").shape()); });

SCULL_REGISTER_OP(one_hot)
    .Doc("As one_hot_v2, but the new axis replaces X's last, which has size 1.")
    .With(DeclareOneHot)
    .InferShape(InferOneHotOfColumn);

void InferSizes(ShapeContext& ctx) {
  const Shape& shape = ctx.Input("Input").shape();
  SCULL_CHECK(std::ranges::all_of(shape, [](int64_t size) { return size <= INT32_MAX; }),
              "the sizes {} do not fit into int32", shape);
  ctx.SetOutput("Out", {DType::kInt32, {shape.rank()}});
}

void DeclareMeasure(OpSchema& schema) {
  schema.Input("Input", kNoNeedBuffer | kNoGradient).Output("Out", kNoGradient);
}

SCULL_REGISTER_OP(shape).Doc("The sizes of Input, in int32.").With(DeclareMeasure).InferShape(InferSizes);

SCULL_REGISTER_OP(size)
    .Doc("The number of elements of Input, in int64 and at rank 0.")
    .With(DeclareMeasure)
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", {DType::kInt64}); });

}  // namespace
}  // namespace scull::operators
