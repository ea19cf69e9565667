#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

// The two spellings differ only in where the table's width goes.
enum class Width : uint8_t { kReplacesLastAxis, kIsAppended };

template <Width kWidth>
TensorType ResultType(const ShapeContext& ctx) {
  CheckRank(ctx, "W", 2);
  const Tensor& table = ctx.Input("W");
  const Tensor& ids = ctx.Input("Ids");
  SCULL_CHECK(ids.dtype() == DType::kInt64 || ids.dtype() == DType::kInt32,
              "Ids must be int64 or int32, but is {}", ids.dtype());
  Shape shape = ids.shape();
  if (kWidth == Width::kReplacesLastAxis) {
    SCULL_CHECK(ids.rank() >= 1 && Agree(shape.back(), 1),
                "the last size of Ids must be 1, but its shape is {}", shape);
    shape = shape.Slice(0, ids.rank() - 1);
  }
  shape.Append(table.shape()[1]);
  return {table.dtype(), shape, LodIfRowsKept(ids, shape)};
}

void DeclareAttrs(OpSchema& schema) {
  // All of these concern parameter servers, or how the gradient is stored.
  schema.Attr("padding_idx", int64_t{-1})
      .IgnoredAttrs({"is_sparse", "is_distributed", "remote_prefetch", "grad_inplace", "entry",
                     "entry_config", "epmap", "height_sections", "slot", "table_class", "table_names",
                     "trainer_id"});
}

template <Width kWidth>
void DeclareLookup(OpSchema& schema) {
  schema.Input("W")
      .Input("Ids", kNoGradient)
      .Output("Out")
      .With(DeclareAttrs)
      .Is(kMovesOnly)
      .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", ResultType<kWidth>(ctx)); });
}

// Out has the lookup's type, but holds each distinct row once, and then zeros if a row is left.
// Index tells which row of it each id has, and ends with the number of distinct rows.
template <Width kWidth>
void DeclareDistinctLookup(OpSchema& schema) {
  schema.With(DeclareLookup<kWidth>).Output("Index").InferShape([](ShapeContext& ctx) {
    ctx.SetOutput("Out", ResultType<kWidth>(ctx));
    const int64_t ids = ctx.Input("Ids").size();
    ctx.SetOutput("Index", {DType::kInt64, {ids == kUnknownSize ? ids : ids + 1}});
  });
}

void DeclareGradient(OpSchema& grad) {
  grad.Doc("The gradient of a lookup, as a dense tensor whatever is_sparse says.").Attr("is_sparse", false);
}

SCULL_REGISTER_OP(lookup_table)
    .Doc("As lookup_table_v2, for Ids whose last size is 1. The table's width replaces that axis.")
    .With(DeclareLookup<Width::kReplacesLastAxis>)
    .GradOp(Gradient::kLinear, DeclareGradient)
    .InPir({.renamed = {{"is_test", ""}, {"table_names", ""}, {"epmap", ""}, {"height_sections", ""}}});

SCULL_REGISTER_OP(lookup_table_v2)
    .Doc(
        "The rows of W that Ids names, as a new last axis. An id equal to padding_idx gives zeros, unless "
        "that is -1; any other id outside the table is an error. Out shares the LoD of Ids.")
    .With(DeclareLookup<Width::kIsAppended>)
    .GradOp(Gradient::kLinear, DeclareGradient)
    .InPir({.name = "embedding", .operands = {"Ids", "W"}, .renamed = {{"sparse", ""}}});

SCULL_REGISTER_OP(private_lookup_table).With(DeclareDistinctLookup<Width::kReplacesLastAxis>);
SCULL_REGISTER_OP(private_lookup_table_v2).With(DeclareDistinctLookup<Width::kIsAppended>);

}  // namespace
}  // namespace scull::operators
