#include "operators/image/patches.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

int64_t CountTaps(const ShapeContext& ctx) {
  return internal::PositiveEntry(ctx, "kernel_sizes", {0}) *
         internal::PositiveEntry(ctx, "kernel_sizes", {1});
}

int64_t CountPatches(const ShapeContext& ctx, int64_t height, int64_t width) {
  return Shape{internal::UnfoldedSlide(ctx, 0, height).outputs,
               internal::UnfoldedSlide(ctx, 1, width).outputs}
      .Count();
}

void InferUnfold(ShapeContext& ctx) {
  CheckRank(ctx, "X", 4);
  const Shape& x = ctx.Input("X").shape();
  ctx.SetOutput("Y", {ctx.Input("X").dtype(),
                      {x[0], Shape{x[1], CountTaps(ctx)}.Count(), CountPatches(ctx, x[2], x[3])}});
}

void InferFold(ShapeContext& ctx) {
  CheckRank(ctx, "X", 3);
  const Shape& x = ctx.Input("X").shape();
  const int64_t height = internal::PositiveEntry(ctx, "output_sizes", {0});
  const int64_t width = internal::PositiveEntry(ctx, "output_sizes", {1});
  const int64_t taps = CountTaps(ctx);
  const int64_t patches = CountPatches(ctx, height, width);
  SCULL_CHECK(Agree(x[2], patches), "images of output_sizes have {} patches, but X has {}", patches, x[2]);
  SCULL_CHECK(x[1] == kUnknownSize || x[1] % taps == 0, "X's {} rows do not divide into windows of {}", x[1],
              taps);
  ctx.SetOutput("Y", {ctx.Input("X").dtype(),
                      {x[0], x[1] == kUnknownSize ? kUnknownSize : x[1] / taps, height, width}});
}

void Declare(OpSchema& schema) {
  schema.Input("X").Output("Y").GradOp(Gradient::kLinear).InPir();
  for (const char* name : {"kernel_sizes", "strides", "paddings", "dilations"})
    schema.RequiredAttr(name, AttrType::kInts);
}

SCULL_REGISTER_OP(unfold)
    .Doc(
        "Y [N, C * taps, patches] has a column for each place of a window in the NCHW images X. paddings are "
        "top, "
        "left, bottom and right.")
    .With(Declare)
    .InferShape(InferUnfold)
    .Is(kMovesOnly);

SCULL_REGISTER_OP(fold)
    .Doc("The transpose of unfold: adds each column of X to its window in images of output_sizes.")
    .With(Declare)
    .RequiredAttr("output_sizes", AttrType::kInts)
    .InferShape(InferFold);

}  // namespace
}  // namespace scull::operators
