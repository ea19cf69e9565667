#include "framework/compose.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  Shape shape = Shape::Filled(x.rank(), kUnknownSize);
  if (!ctx.IsKnown("shape") || !ctx.IsKnown("offsets")) return ctx.SetOutput("Out", {x.dtype(), shape});
  const std::span<const int64_t> sizes = ctx.Ints("shape");
  const std::span<const int64_t> offsets = ctx.Ints("offsets");
  SCULL_CHECK(std::ssize(sizes) == x.rank() && std::ssize(offsets) == x.rank(),
              "shape and offsets must have X's {} entries, but have {} and {}", x.rank(), sizes.size(),
              offsets.size());
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.shape()[axis];
    const bool fits = offsets[axis] >= 0 && sizes[axis] >= -1 &&
                      (size == kUnknownSize || std::max<int64_t>(sizes[axis], 0) <= size - offsets[axis]);
    SCULL_CHECK(fits, "axis {} of shape {} has no {} entries from {} on", axis, x.shape(), sizes[axis],
                offsets[axis]);
    shape[axis] = sizes[axis] == -1 && size != kUnknownSize ? size - offsets[axis] : sizes[axis];
  }
  ctx.SetOutput("Out", {x.dtype(), shape});
}

SCULL_REGISTER_OP(crop_tensor)
    .Doc("The part of X that starts at offsets and has `shape`, in which -1 takes all that is left.")
    .Input("X")
    .Output("Out")
    .Attr("shape", std::vector<int32_t>())
    .OverriddenBy("ShapeTensor", kList)
    .OverriddenBy("Shape")
    .Attr("offsets", std::vector<int32_t>())
    .OverriddenBy("OffsetsTensor", kList)
    .OverriddenBy("Offsets")
    .InferShape(Infer)
    .GradOp(Gradient::kLinear)
    .Is(kMovesOnly)
    .InPir("crop");

SCULL_REGISTER_OP(crop)
    .Doc("crop_tensor, to the shape of Y if there is one.")
    .Input("X")
    .Input("Y", kOptional | kNoGradient | kNoNeedBuffer)
    .Output("Out")
    .Attr("shape", std::vector<int32_t>())
    .Attr("offsets", std::vector<int32_t>())
    .OverriddenBy("Offsets")
    .LowersTo([](Builder& b) { b.Become("crop_tensor", {{"Shape", b["Y"] ? ShapeOf(b["Y"]) : Value()}}); });

}  // namespace
}  // namespace scull::operators
