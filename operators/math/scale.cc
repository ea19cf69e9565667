#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void MakeGrad(GradContext& ctx) {
  ctx.Append("scale", {{"X", ctx.OutputGrad("Out")}}, {{"Out", ctx.InputGrad("X")}}, {{"bias", 0.0F}});
}

SCULL_REGISTER_OP(scale)
    .Doc(
        "scale * X + bias, or scale * (X + bias) if bias_after_scale is false. Both numbers are first "
        "converted to X's dtype, so for integers they lose their fractions.")
    .Input("X")
    .Output("Out")
    .Attr("scale", 1.0F)
    .OverriddenBy("ScaleTensor")
    .Attr("bias", 0.0F)
    .Attr("bias_after_scale", true)
    .InferShape(InferLikeX)
    .GradMaker(MakeGrad)
    .Is(kPointwise)
    .InPir();

}  // namespace
}  // namespace scull::operators
