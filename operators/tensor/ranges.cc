#include <cmath>

#include "framework/compose.h"
#include "framework/elements.h"
#include "framework/host_slots.h"
#include "operators/shape_rules.h"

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
    .InferShape(InferRange)
    .InPir({.name = "arange", .renamed = {{"dtype", ""}}});

// Unlike range, it includes its end.
void LowerClosedRange(Builder& b) {
  const auto read = [&](const char* slot) { return Reshape(Cast(b[slot], DType::kFloat64), Axes{1}); };
  const Value start = read("Start");
  const Value step = read("Step");
  const Value count = Apply("floor", (read("End") - start) / step) + 1;
  const Value indices =
      b.Call("range", {{"Start", FullLike(count, 0)}, {"End", count}, {"Step", FullLike(count, 1)}});
  b.Set("Out", Cast(indices * step + start, DTypeFromCode(b.Int("dtype"))));
}

SCULL_REGISTER_OP(private_range_v2)
    .Input("Start", kNoGradient)
    .Input("End", kNoGradient)
    .Input("Step", kNoGradient)
    .Output("Out", kNoGradient)
    .RequiredAttr("dtype", AttrType::kInt)
    .LowersTo(LowerClosedRange)
    .InPir();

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
    .Input("Start", kNoGradient | internal::kOnHost)
    .Input("Stop", kNoGradient | internal::kOnHost)
    .Input("Num", kScalarInput)
    .Output("Out", kNoGradient)
    .Attr("dtype", -1)
    .InferShape(InferLinspace)
    .InPir();

void LowerLogspace(Builder& b) {
  const DType dtype = DTypeFromCode(b.Int("dtype"));
  const auto read = [&](const char* slot) { return Cast(Cast(b[slot], dtype), DType::kFloat64); };
  const Value exponents =
      b.Call("linspace", {{"Start", read("Start")}, {"Stop", read("Stop")}, {"Num", b["Num"]}});
  b.Set("Out", Cast(Apply("elementwise_pow", Reshape(read("Base"), Axes{1}), exponents), dtype));
}

SCULL_REGISTER_OP(logspace)
    .Doc(
        "Base to the powers that linspace gives. Start, Stop and Base are first converted to the dtype whose "
        "code is `dtype`, and the powers are computed in float64.")
    .Input("Start", kNoGradient)
    .Input("Stop", kNoGradient)
    .Input("Num", kNoGradient)
    .Input("Base", kNoGradient)
    .Output("Out", kNoGradient)
    .RequiredAttr("dtype", AttrType::kInt)
    .LowersTo(LowerLogspace)
    .InPir();

}  // namespace
}  // namespace scull::operators
