#include "framework/elements.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

template <typename T>
int64_t LongestOf(const Tensor& lengths) {
  T longest = 0;
  for (const T length : std::span(lengths.data<T>(), lengths.size())) {
    if constexpr (std::is_floating_point_v<T>) {
      SCULL_CHECK(length < 0x1p63, "X holds the length {}, which gives no width; set maxlen", length);
    }
    longest = std::max(longest, length);
  }
  return static_cast<int64_t>(longest);
}

int64_t Longest(const Tensor& lengths) {
  switch (lengths.dtype()) {
    case DType::kInt32: return LongestOf<int32_t>(lengths);
    case DType::kInt64: return LongestOf<int64_t>(lengths);
    case DType::kFloat32: return LongestOf<float>(lengths);
    case DType::kFloat64: return LongestOf<double>(lengths);
    default: Fail("X must be int32, int64, float32 or float64, but is {}", lengths.dtype());
  }
}

int64_t Width(const ShapeContext& ctx, const Tensor* lengths) {
  if (!ctx.IsKnown("maxlen")) return kUnknownSize;
  const int64_t maxlen = ctx.Int("maxlen");
  if (maxlen > 0) return maxlen;
  SCULL_CHECK(!ctx.OptionalInput("MaxLenTensor"), "MaxLenTensor must be at least 1, but is {}", maxlen);
  SCULL_CHECK(maxlen != 0, "maxlen must be positive, or negative for the longest length, but is 0");
  return ctx.is_run_time() ? Longest(*lengths) : kUnknownSize;
}

void Infer(ShapeContext& ctx, const Tensor* lengths) {
  const DType dtype = DTypeFromCode(ctx.Int("out_dtype"));
  SCULL_CHECK(IsReal(dtype), "out_dtype must name a type of real numbers, but is {}", dtype);
  ctx.SetOutput("Y", {dtype, Shape(ctx.Input("X").shape()).Append(Width(ctx, lengths))});
}

void DeclareMask(OpSchema& schema) {
  schema.Output("Y", kNoGradient)
      .Attr("maxlen", -1)
      .OverriddenBy("MaxLenTensor")
      .RequiredAttr("out_dtype", AttrType::kInt);
}

SCULL_REGISTER_OP(sequence_mask)
    .Doc(
        "Turns lengths into a mask: Y[..., j] is 1 if j < X[...] and otherwise 0, in the dtype whose code is "
        "out_dtype. The mask's width is maxlen if that is positive, and otherwise the largest length.")
    .Input("X", kNoGradient | kReadByShapeRule)
    .With(DeclareMask)
    .InferShape([](ShapeContext& ctx) { Infer(ctx, &ctx.Input("X")); })
    .InPir();

SCULL_REGISTER_OP(private_sequence_mask)
    .Doc("sequence_mask, which is told the largest length if that sets the width.")
    .Input("X")
    .Input("Largest", kOptional | kReadByShapeRule)
    .With(DeclareMask)
    .InferShape([](ShapeContext& ctx) { Infer(ctx, ctx.OptionalInput("Largest")); });

SCULL_REGISTER_OP(private_largest)
    .Doc("The largest of 0 and the elements of X, or NaN if one of those is.")
    .Input("X")
    .Output("Out", kReadByShapeRule)  // So its kernel writes it on the host.
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", {ctx.Input("X").dtype()}); });

}  // namespace
}  // namespace scull::operators
