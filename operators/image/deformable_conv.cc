#include "operators/costs.h"
#include "operators/image/patches.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  CheckRank(ctx, "Input", 4);
  CheckRank(ctx, "Filter", 4);
  CheckSameDType(ctx, "Input", "Filter");
  const Tensor& input = ctx.Input("Input");
  const Shape& filter = ctx.Input("Filter").shape();
  const int64_t channels = input.shape()[1];
  const int64_t groups = internal::InRange(ctx.Int("groups"), 1, "groups");
  const int64_t fields = internal::InRange(ctx.Int("deformable_groups"), 1, "deformable_groups");
  SCULL_CHECK(Agree(channels, Shape{groups, filter[1]}.Count()),
              "Input must have groups {} times Filter's {} channels, but has {}", groups, filter[1],
              channels);
  SCULL_CHECK(filter[0] == kUnknownSize || filter[0] % groups == 0,
              "Filter's {} output channels do not divide into {} groups", filter[0], groups);
  SCULL_CHECK(channels == kUnknownSize || channels % fields == 0,
              "Input's {} channels do not divide into {} deformable groups", channels, fields);
  const auto images = [&](int64_t planes) {
    return TensorType{input.dtype(),
                      {input.shape()[0], planes, internal::DeformableSlide(ctx, 0).outputs,
                       internal::DeformableSlide(ctx, 1).outputs}};
  };
  CheckType(ctx, "Offset", images(Shape{fields, filter[2], filter[3], 2}.Count()));
  if (ctx.OptionalInput("Mask") != nullptr)
    CheckType(ctx, "Mask", images(Shape{fields, filter[2], filter[3]}.Count()));
  ctx.SetOutput("Output", images(filter[0]));
}

SCULL_REGISTER_OP(deformable_conv)
    .Doc(
        "conv2d of NCHW images, whose taps read bilinear samples. For each output pixel, each of "
        "deformable_groups and each tap, Offset has two channels that move the sample down and to the right, "
        "and Mask one that multiplies it. Outside the image lie zeros.")
    .Input("Input")
    .Input("Offset")
    .Input("Filter")
    .Input("Mask", kOptional)
    .Output("Output")
    .Attr("strides", std::vector{1, 1})
    .Attr("paddings", std::vector{0, 0})
    .Attr("dilations", std::vector{1, 1})
    .Attr("groups", 1)
    .Attr("deformable_groups", 1)
    .IgnoredAttrs({"im2col_step"})
    .InferShape(Infer)
    .GradOp(Gradient::kFromInputs)
    .Cost(CountFilterProducts);

SCULL_REGISTER_OP(deformable_conv_v1).SameAs("deformable_conv");

// In Paddle 2.6, it is the name that tells whether there is a Mask.
SCULL_REGISTER_OP(private_deformable_conv).SameAs("deformable_conv").InPir().LowersTo([](Builder& b) {
  b.Become(b["Mask"] ? "deformable_conv" : "deformable_conv_v1");
});

}  // namespace
}  // namespace scull::operators
