#include "operators/tensor/indexing.h"

namespace scull::operators {
namespace {

// Returns the type of the outputs that tell places and counts.
TensorType SetDistinct(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const std::span<const int64_t> axis = ctx.Ints("axis");
  SCULL_CHECK(axis.size() <= 1, "axis must have at most one entry, but has {}", axis.size());
  const DType dtype = ReadDType(ctx, "dtype");
  SCULL_CHECK(dtype == DType::kInt32 || dtype == DType::kInt64, "dtype must be int32 or int64, but is {}",
              dtype);
  const Shape open{kUnknownSize};
  ctx.SetOutput(
      "Out", {x.dtype(), axis.empty() || x.rank() == 0 ? open : WithAxisReplaced(x.shape(), axis[0], open)});
  ctx.SetOutput("Index", {dtype, open});
  ctx.SetOutput("Counts", {dtype, open});
  return {dtype, open};
}

constexpr int kFurtherOutput = kOptional | kSizedByKernel | kNoGradient;

// An output is computed if it is read, so the flags only serve Paddle.
void DeclareDistinct(OpSchema& schema) {
  schema.Input("X", kNoGradient)
      .Output("Out", kSizedByKernel | kNoGradient)
      .Output("Index", kFurtherOutput)
      .Output("Counts", kFurtherOutput)
      .Attr("return_inverse", false)
      .Attr("return_counts", false)
      .Attr("axis", std::vector<int32_t>())
      .Attr("dtype", static_cast<int>(DType::kInt64));
}

SCULL_REGISTER_OP(unique)
    .Doc(
        "The distinct elements of X, or its distinct slices if `axis` has an entry. They ascend if "
        "is_sorted, and else are in the order in which they first appear. Indices tells where each first "
        "appears, Counts how often, and Index which of them each element or slice of X is. No NaN equals "
        "another.")
    .With(DeclareDistinct)
    .Output("Indices", kFurtherOutput)
    .Attr("return_index", false)
    .Attr("is_sorted", false)
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Indices", SetDistinct(ctx)); })
    .InPir({.results = {"Out", "Indices", "Index", "Counts"}});

SCULL_REGISTER_OP(unique_consecutive)
    .Doc("As unique, but only neighbours that are equal merge, and the order stays.")
    .With(DeclareDistinct)
    .InferShape([](ShapeContext& ctx) { SetDistinct(ctx); })
    .InPir();

SCULL_REGISTER_OP(unique_with_counts)
    .Doc("An older spelling of unique, in the order of first appearance.")
    .Input("X", kNoGradient)
    .Output("Out", kNoGradient)
    .Output("Index", kNoGradient)
    .Output("Count", kNoGradient)
    .RequiredAttr("dtype", AttrType::kInt)
    .LowersTo([](Builder& b) {
      const std::vector<Value> results =
          b.CallFor({"Out", "Index", "Counts"}, "unique", {{"X", b["X"]}}, {{"dtype", b.Attr("dtype")}});
      b.Set("Out", results[0]);
      b.Set("Index", results[1]);
      b.Set("Count", results[2]);
    });

}  // namespace
}  // namespace scull::operators
