#include "framework/compose.h"
#include "operators/created_type.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void DeclareRandom(OpSchema& schema) {
  schema.Output("Out", kNoGradient)
      .Attr("dtype", static_cast<int>(DType::kFloat32))
      .Attr("seed", 0)
      .Is(kRandom);
}

void DeclareNormal(OpSchema& schema) { schema.With(DeclareRandom).Attr("mean", 0.0F).Attr("std", 1.0F); }

void CheckDType(const ShapeContext& ctx) {
  const DType dtype = ReadDType(ctx, "dtype");
  SCULL_CHECK(dtype == DType::kFloat32 || dtype == DType::kFloat64,
              "dtype must be float32 or float64, but is {}", dtype);
}

void CheckDiagonal(const ShapeContext& ctx, int64_t size) {
  const int64_t count = ctx.Int("diag_num");
  const int64_t gap = ctx.Int("diag_step");
  if (count <= 0 || size == kUnknownSize) return;
  SCULL_CHECK(gap >= 0 && size > 0 && count - 1 <= (size - 1) / (std::min(gap, size - 1) + 1),
              "a diagonal with diag_num {} and diag_step {} does not fit into {} elements", count, gap, size);
}

void DeclareUniform(OpSchema& schema) {
  schema.Attr("min", -1.0F)
      .OverriddenBy("@min")
      .Attr("max", 1.0F)
      .OverriddenBy("@max")
      .Attr("diag_num", 0)
      .Attr("diag_step", 0)
      .Attr("diag_val", 1.0F);
}

void SetUniform(ShapeContext& ctx, const TensorType& type) {
  if (type.known()) CheckDiagonal(ctx, type.shape.Count());
  if (ctx.IsKnown("min") && ctx.IsKnown("max")) {
    SCULL_CHECK(ctx.Float("min") <= ctx.Float("max"), "min must not exceed max, but they are {} and {}",
                ctx.Float("min"), ctx.Float("max"));
  }
  ctx.SetOutput("Out", type);
}

void InferUniform(ShapeContext& ctx) {
  CheckDType(ctx);
  SetUniform(ctx, OverridableCreatedType(ctx));
}

template <TensorType (*kResultType)(const ShapeContext&)>
void InferNormal(ShapeContext& ctx) {
  CheckDType(ctx);
  ctx.SetOutput("Out", kResultType(ctx));
}

void InferTruncatedNormal(ShapeContext& ctx) {
  const std::span<const double> bounds = ctx.Floats("bounds");
  SCULL_CHECK(bounds.empty() || (bounds.size() == 2 && bounds[0] <= bounds[1]),
              "bounds must be a lowest and a highest value");
  InferNormal<CreatedType>(ctx);
}

SCULL_REGISTER_OP(uniform_random)
    .Doc(
        "Floats drawn evenly from `min` to `max`. A `seed` of 0 takes them from the session's stream; any "
        "other gives the same values on every run, which on the CPU are Paddle's. Then `diag_num` elements, "
        "from the first on and with `diag_step` others between them, become `diag_val`.")
    .With(DeclareOverridableShape)
    .With(DeclareRandom)
    .With(DeclareUniform)
    .InferShape(InferUniform)
    .InPir("uniform");

SCULL_REGISTER_OP(gaussian_random)
    .Doc("Floats drawn from a normal distribution. `seed` is as in uniform_random.")
    .With(DeclareOverridableShape)
    .With(DeclareNormal)
    .InferShape(InferNormal<OverridableCreatedType>)
    .InPir("gaussian");

SCULL_REGISTER_OP(truncated_gaussian_random)
    .Doc(
        "As gaussian_random, but between the two `bounds`, or without them no further than twice `std` from "
        "the mean.")
    .RequiredAttr("shape", AttrType::kInts)
    .With(DeclareNormal)
    .Attr("bounds", std::vector<float>())
    .InferShape(InferTruncatedNormal)
    .InPir({.renamed = {{"a", "a"}, {"b", "b"}}});

SCULL_REGISTER_OP(uniform_random_inplace)
    .Doc("As uniform_random, for a tensor of X's type.")
    .Input("X", kNoNeedBuffer | kNoGradient)
    .Output("Out", kNoGradient)
    .Attr("seed", 0)
    .With(DeclareUniform)
    .Is(kRandom)
    .InferShape([](ShapeContext& ctx) { SetUniform(ctx, ctx.Input("X").type()); })
    .InPir("uniform_inplace");

SCULL_REGISTER_OP(gaussian_inplace)
    .Doc("As gaussian_random, for a tensor of x's type.")
    .Input("x", kNoNeedBuffer | kNoGradient)
    .Output("out", kNoGradient)
    .Attr("mean", 0.0F)
    .Attr("std", 1.0F)
    .Attr("seed", 0)
    .Is(kRandom)
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("out", ctx.Input("x").type()); })
    .InPir();

SCULL_REGISTER_OP(uniform_random_batch_size_like)
    .Doc("As uniform_random, but axis output_dim_idx has the size of Input's axis input_dim_idx.")
    .Input("Input", kNoNeedBuffer | kNoGradient)
    .RequiredAttr("shape", AttrType::kInts)
    .Attr("input_dim_idx", 0)
    .Attr("output_dim_idx", 0)
    .With(DeclareRandom)
    .With(DeclareUniform)
    .LowersTo([](Builder& b) {
      const Value without_lod = Apply("share_data", b["Input"]);
      b.Become("uniform_random_inplace",
               {{"X", b.CallAlike("fill_constant_batch_size_like", {{"Input", without_lod}})}});
    })
    .InPir();

void InferRandint(ShapeContext& ctx) {
  const DType dtype = ReadDType(ctx, "dtype");
  SCULL_CHECK(dtype == DType::kInt32 || dtype == DType::kInt64, "dtype must be int32 or int64, but is {}",
              dtype);
  SCULL_CHECK(ctx.Int("low") < ctx.Int("high"), "low must be less than high, but they are {} and {}",
              ctx.Int("low"), ctx.Int("high"));
  ctx.SetOutput("Out", OverridableCreatedType(ctx));
}

SCULL_REGISTER_OP(randint)
    .Doc(
        "Integers drawn evenly from `low` up to, but without, `high`. A `seed` other than 0 gives the same "
        "on every run.")
    .With(DeclareOverridableShape)
    .Output("Out", kNoGradient)
    .RequiredAttr("low", AttrType::kInt)
    .RequiredAttr("high", AttrType::kInt)
    .Attr("dtype", static_cast<int>(DType::kInt64))
    .Attr("seed", 0)
    .Is(kRandom)
    .InferShape(InferRandint)
    .InPir();

SCULL_REGISTER_OP(randperm)
    .Doc("The numbers from 0 to n - 1 in a random order. A `seed` other than 0 gives the same on every run.")
    .Output("Out", kNoGradient)
    .RequiredAttr("n", AttrType::kInt)
    .Attr("dtype", static_cast<int>(DType::kInt64))
    .Attr("seed", 0)
    .Is(kRandom)
    .InferShape([](ShapeContext& ctx) {
      SCULL_CHECK(ctx.Int("n") >= 0, "n must not be negative, but is {}", ctx.Int("n"));
      ctx.SetOutput("Out", {ReadDType(ctx, "dtype"), {ctx.Int("n")}});
    })
    .InPir();

}  // namespace
}  // namespace scull::operators
