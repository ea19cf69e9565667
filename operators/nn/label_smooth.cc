#include "framework/compose.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  SCULL_CHECK(x.rank() >= 1, "X must have an axis of classes, but has rank 0");
  if (const Tensor* prior = ctx.OptionalInput("PriorDist")) {
    CheckSameDType(ctx, "X", "PriorDist");
    SCULL_CHECK(Agree(prior->size(), x.shape().back()),
                "PriorDist must have an element for each class of X {}, but has shape {}", x.shape(),
                prior->shape());
  }
  InferLikeX(ctx);
}

Value Uniform(Value x) { return Apply("reciprocal", Sum(FullLike(x, 1), {-1}, /*keeps_rank=*/true)); }

SCULL_REGISTER_OP(label_smooth)
    .Doc("(1 - epsilon) * X + epsilon * PriorDist, which by default is uniform along X's last axis.")
    .Input("X")
    .Input("PriorDist", kOptional | kNoGradient)
    .Output("Out")
    .Attr("epsilon", 0.0F)
    .InferShape(Infer)
    .LowersTo([](Builder& b) {
      const Value prior = b["PriorDist"] ? Reshape(b["PriorDist"], Axes{-1}) : Uniform(b["X"]);
      b.Set("Out", b["X"] * (1 - b.Float("epsilon")) + prior * b.Float("epsilon"));
    })
    .GradMaker(MakeGradFromSchema)
    .InPir();

SCULL_REGISTER_OP(label_smooth_grad)
    .Doc("The gradient of label_smooth.")
    .Input("Out@GRAD")
    .Output("X@GRAD")
    .Attr("epsilon", 0.0F)
    .LowersTo([](Builder& b) { b.Set("X@GRAD", b["Out@GRAD"] * (1 - b.Float("epsilon"))); });

}  // namespace
}  // namespace scull::operators
