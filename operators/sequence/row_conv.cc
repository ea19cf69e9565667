#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  SCULL_CHECK(x.rank() == (x.lod().empty() ? 3 : 2),
              "X must be a matrix with a LoD, or have rank 3 and none, but is {}", x.type());
  CheckType(ctx, "Filter", {x.dtype(), {kUnknownSize, x.shape().back()}});
  InferLikeX(ctx);
}

SCULL_REGISTER_OP(row_conv)
    .Doc(
        "DeepSpeech's lookahead: step t of a sequence becomes the sum of step t + i times row i of Filter, "
        "element "
        "by element. X is a matrix with a LoD, or [sequences, steps, width].")
    .Input("X")
    .Input("Filter")
    .Output("Out")
    .InferShape(Infer)
    .GradOp(Gradient::kBilinear)
    .InPir();

}  // namespace
}  // namespace scull::operators
