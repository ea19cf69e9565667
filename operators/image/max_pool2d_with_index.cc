#include "operators/image/image_shapes.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void InferMaxPoolWithIndex(ShapeContext& ctx) {
  const Shape shape = internal::PoolShape(ctx).output.shape();
  ctx.SetOutput("Out", {ctx.Input("X").dtype(), shape});
  ctx.SetOutput("Mask", {DType::kInt32, shape});
}

SCULL_REGISTER_OP(max_pool2d_with_index)
    .Doc("The max of pool2d, and as Mask the position in its image of each window's first maximum.")
    .Input("X")
    .Output("Out")
    .Output("Mask", kOptional)
    .RequiredAttr("ksize", AttrType::kInts)
    .Attr("strides", std::vector{1, 1})
    .Attr("paddings", std::vector{0, 0})
    .Attr("padding_algorithm", "EXPLICIT")
    .Attr("global_pooling", false)
    .Attr("adaptive", false)
    .Attr("ceil_mode", false)
    .Attr("data_format", "NCHW")
    .IgnoredAttrs({"pooling_type", "exclusive"})
    .InferShape(InferMaxPoolWithIndex)
    .InPir({.renamed = {{"kernel_size", "ksize"}}, .implied = {{"ceil_mode", false}}});

}  // namespace
}  // namespace scull::operators
