#include "framework/elements.h"
#include "operators/tensor/indexing.h"
#include "operators/tensor/moves.h"

namespace scull::operators {
namespace {

int64_t CountRepeatedSlices(const ShapeContext& ctx, int64_t slices) {
  const Tensor* repeats = ctx.OptionalInput("RepeatsTensor");
  if (repeats == nullptr) {
    SCULL_CHECK(ctx.Int("Repeats") >= 0, "Repeats must not be negative, but is {}", ctx.Int("Repeats"));
    return MultiplySizes(slices, ctx.Int("Repeats"));
  }
  const int64_t entries = ReadIndexList(ctx, "RepeatsTensor").Count();
  SCULL_CHECK(entries == 1 || Agree(entries, slices), "RepeatsTensor has {} entries for {} slices", entries,
              slices);
  if (!ctx.is_run_time()) return kUnknownSize;
  int64_t total = 0;
  for (int64_t i = 0; i < entries; ++i) {
    const auto count = static_cast<int64_t>(ReadElement(*repeats, i));
    SCULL_CHECK(count >= 0, "element {} of RepeatsTensor is {}, which is negative", i, count);
    SCULL_CHECK(!__builtin_add_overflow(total, count, &total), "the sum of RepeatsTensor overflows");
  }
  return entries == 1 ? MultiplySizes(slices, total) : total;
}

TensorType Repeated(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  Shape shape = x.shape();
  int64_t& size = shape[shape.ResolveAxis(ctx.Int("dim"))];
  size = CountRepeatedSlices(ctx, size);
  const int64_t promised = ctx.Int("output_size");
  SCULL_CHECK(promised <= 0 || Agree(size, promised), "output_size is {}, but the repeats make {} slices",
              promised, size);
  return {x.dtype(), shape, LodIfRowsKept(x, shape)};
}

void DeclareRepeats(OpSchema& schema) {
  schema.Input("RepeatsTensor", kOptional | kNoGradient | kReadByShapeRule)
      .Attr("Repeats", 0)
      .Attr("dim", 0)
      .Attr("output_size", int64_t{-1});
}

SCULL_REGISTER_OP(repeat_interleave)
    .Doc(
        "X with each slice along `dim` repeated in its place: Repeats times, or as often as RepeatsTensor "
        "says for each or for all. A positive output_size must be the number of slices that result.")
    .With(DeclareMoveAndGrad<Repeated>)
    .With(DeclareRepeats);

// Paddle 2.6 corrupts its memory if the axis is negative.
SCULL_REGISTER_OP(private_repeat_interleave)
    .Input("X")
    .Output("Out")
    .With(DeclareRepeats)
    .LowersTo([](Builder& b) {
      b.Become("repeat_interleave", {}, {{"dim", b["X"].shape().ResolveAxis(b.Int("dim"))}});
    })
    .InPir({.renamed = {{"repeats", "Repeats"}, {"axis", "dim"}}})
    .InPir({.name = "repeat_interleave_with_tensor_index", .renamed = {{"axis", "dim"}}});

}  // namespace
}  // namespace scull::operators
