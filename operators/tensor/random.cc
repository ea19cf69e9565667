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

void InferUniform(ShapeContext& ctx) {
  CheckDType(ctx);
  const TensorType type = OverridableCreatedType(ctx);
  if (type.known()) CheckDiagonal(ctx, type.shape.Count());
  if (ctx.IsKnown("min") && ctx.IsKnown("max")) {
    SCULL_CHECK(ctx.Float("min") <= ctx.Float("max"), "min must not exceed max, but they are {} and {}",
                ctx.Float("min"), ctx.Float("max"));
  }
  ctx.SetOutput("Out", type);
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
    .Attr("min", -1.0F)
    .OverriddenBy("@min")
    .Attr("max", 1.0F)
    .OverriddenBy("@max")
    .Attr("diag_num", 0)
    .Attr("diag_step", 0)
    .Attr("diag_val", 1.0F)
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

}  // namespace
}  // namespace scull::operators
