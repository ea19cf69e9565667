// The ops that give each row one score.
#include "operators/sequence/sequence_rules.h"

namespace scull::operators {
namespace {

void InferSoftmax(ShapeContext& ctx) {
  CheckOneElementInEachRow(ctx, "X");
  CountSequences(ctx, ctx.Input("X"), "X");
  InferLikeX(ctx);
}

TensorType SimilarityType(const ShapeContext& ctx) {
  CheckSameDType(ctx, "X", "Y");
  const Tensor& x = ctx.Input("X");
  const Shape& y = ctx.Input("Y").shape();
  SCULL_CHECK(x.rank() >= 2, "X must have rank 2 or more, but has shape {}", x.shape());
  SCULL_CHECK(Agree(y, x.shape()) || Agree(y, Shape{1}.Append(x.shape().Slice(1, x.rank()))),
              "Y must have the shape of X, {}, or be one such row, but has shape {}", x.shape(), y);
  return {x.dtype(), {x.shape()[0], 1}, x.lod()};
}

TensorType NormType(const Tensor& rows) { return {rows.dtype(), {rows.shape()[0], 1}}; }

void InferCosSim(ShapeContext& ctx) {
  ctx.SetOutput("Out", SimilarityType(ctx));
  ctx.SetOutput("XNorm", NormType(ctx.Input("X")));
  ctx.SetOutput("YNorm", NormType(ctx.Input("Y")));
}

void MakeCosSimGrad(GradContext& ctx) {
  ctx.Append("cos_sim_grad",
             {{"X", ctx.Input("X")},
              {"Y", ctx.Input("Y")},
              {"Out", ctx.Output("Out")},
              {"XNorm", ctx.Output("XNorm")},
              {"YNorm", ctx.Output("YNorm")},
              {"Out@GRAD", ctx.OutputGrad("Out")}},
             {{"X@GRAD", ctx.InputGrad("X")}, {"Y@GRAD", ctx.InputGrad("Y")}});
}

SCULL_REGISTER_OP(sequence_softmax)
    .Doc("The softmax of each innermost sequence of X, whose rows have one element.")
    .Input("X")
    .Output("Out")
    .IgnoredAttrs({"data_format"})
    .InferShape(InferSoftmax)
    .GradOp(Gradient::kFromResult)
    .InPir();

SCULL_REGISTER_OP(cos_sim)
    .Doc(
        "The cosine of the angle between each row of X and that of Y, or Y's only row. XNorm and YNorm are "
        "the rows' lengths.")
    .Input("X")
    .Input("Y")
    .Output("Out")
    .Output("XNorm", kOptional | kNoGradient)
    .Output("YNorm", kOptional | kNoGradient)
    .InferShape(InferCosSim)
    .GradMaker(MakeCosSimGrad)
    .GradOp(Gradient::kFromResult, [](OpSchema& grad) {
      // Paddle 1.x also passes gradients for the norms, which count as zeros.
      grad.Input("XNorm")
          .Input("YNorm")
          .Input("XNorm@GRAD", kOptional | kNoNeedBuffer)
          .Input("YNorm@GRAD", kOptional | kNoNeedBuffer);
    });

}  // namespace
}  // namespace scull::operators
