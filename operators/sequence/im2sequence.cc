#include "framework/host_slots.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void CheckSizes(const ShapeContext& ctx, Name attribute, size_t count, int64_t least) {
  const auto sizes = ctx.Ints(attribute);
  SCULL_CHECK(sizes.size() == count, "{} must have {} entries, but has {}", attribute.text(), count,
              sizes.size());
  for (const int64_t size : sizes) {
    SCULL_CHECK(size >= least && size <= INT32_MAX, "{} must hold int32 values of {} or more, but holds {}",
                attribute.text(), least, size);
  }
}

void Infer(ShapeContext& ctx) {
  CheckRank(ctx, "X", 4);
  CheckSizes(ctx, "kernels", 2, 1);
  CheckSizes(ctx, "strides", 2, 1);
  CheckSizes(ctx, "paddings", 4, 0);
  const Tensor& x = ctx.Input("X");
  if (const Tensor* y = ctx.OptionalInput("Y")) {
    CheckSizes(ctx, "out_stride", 2, 1);
    CheckType(ctx, "Y", {y->dtype(), {x.shape()[0], 2}});
  }
  const int64_t width = Shape(ctx.Ints("kernels")).Append(x.shape()[1]).Count();
  ctx.SetOutput("Out", {x.dtype(), {kUnknownSize, width}, Lod::Unknown(1)});
}

SCULL_REGISTER_OP(im2sequence)
    .Doc(
        "Makes each NCHW image a sequence, with a row for each place of a window. paddings are top, left, "
        "bottom and right. If there are several images, Y may give each one's own height and width, which "
        "over out_stride, rounded up, decide how many places there are.")
    .Input("X")
    .Input("Y", kOptional | internal::kOnHost)
    .Output("Out", kSizedByKernel)
    .RequiredAttr("kernels", AttrType::kInts)
    .Attr("strides", std::vector{1, 1})
    .Attr("paddings", std::vector{0, 0, 0, 0})
    .Attr("out_stride", std::vector{1, 1})
    .InferShape(Infer)
    .InPir();

}  // namespace
}  // namespace scull::operators
