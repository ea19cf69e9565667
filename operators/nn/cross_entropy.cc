#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

enum class Labels : uint8_t { kHard, kSoft };

Labels ReadLabels(const ShapeContext& ctx) { return ctx.Bool("soft_label") ? Labels::kSoft : Labels::kHard; }

// One loss for each lane of the scores along the axis.
TensorType LossType(const ShapeContext& ctx, const TensorType& scores, int64_t axis, Labels labels) {
  SCULL_CHECK(scores.shape.rank() > 0, "the scores need an axis of classes, but have rank 0");
  const int classes = scores.shape.ResolveAxis(axis);
  Shape shape = scores.shape;
  shape[classes] = 1;
  if (labels == Labels::kSoft) {
    CheckType(ctx, "Label", scores);
  } else {
    CheckIntegers(ctx, "Label");
    const Shape& given = ctx.Input("Label").shape();
    if (classes == shape.rank() - 1 && given.rank() == classes) shape = shape.Slice(0, classes);
    SCULL_CHECK(Agree(given, shape), "for scores of shape {}, Label must have shape {}, but has {}",
                scores.shape, shape, given);
  }
  const bool keeps_rows = classes > 0 || scores.shape[0] == 1;
  return {scores.dtype, shape, keeps_rows && shape.rank() > 0 ? scores.lod : Lod()};
}

void DeclareIgnoreIndex(OpSchema& schema) { schema.Attr("ignore_index", -100); }

void DeclareLabelAttrs(OpSchema& schema) { schema.Attr("soft_label", false).With(DeclareIgnoreIndex); }

void DeclareSoftmaxAttrs(OpSchema& schema) {
  schema.With(DeclareLabelAttrs).Attr("axis", -1).Attr("use_softmax", true).Attr("numeric_stable_mode", true);
}

void InferWithSoftmax(ShapeContext& ctx) {
  const TensorType& logits = ctx.Input("Logits").type();
  ctx.SetOutput("Loss", LossType(ctx, logits, ctx.Int("axis"), ReadLabels(ctx)));
  ctx.SetOutput("Softmax", logits);
}

void InferWithSoftmaxGrad(ShapeContext& ctx) {
  const TensorType& softmax = ctx.Input("Softmax").type();
  CheckType(ctx, "Loss@GRAD", LossType(ctx, softmax, ctx.Int("axis"), ReadLabels(ctx)));
  ctx.SetOutput("Logits@GRAD", softmax);
}

void MakeWithSoftmaxGrad(GradContext& ctx) {
  if (ctx.HasOutputGrad("Loss")) MakeGradFromSchema(ctx);
  if (!ctx.HasOutputGrad("Softmax")) return;
  if (ctx.Bool("use_softmax")) {
    ctx.Append("softmax_grad", {{"Out", ctx.Output("Softmax")}, {"Out@GRAD", ctx.OutputGrad("Softmax")}},
               {{"X@GRAD", ctx.InputGrad("Logits")}});
  } else {
    ctx.Append("scale", {{"X", ctx.OutputGrad("Softmax")}}, {{"Out", ctx.InputGrad("Logits")}});
  }
}

void Infer(ShapeContext& ctx) {
  ctx.SetOutput("Y", LossType(ctx, ctx.Input("X").type(), -1, ReadLabels(ctx)));
}

void Infer2(ShapeContext& ctx) {
  TensorType x = ctx.Input("X").type();
  const TensorType loss = LossType(ctx, x, -1, Labels::kHard);
  ctx.SetOutput("Y", loss);
  ctx.SetOutput("MatchX", {loss.dtype, loss.shape});
  x.shape.Append(0);
  ctx.SetOutput("XShape", x);
}

void InferGrad2(ShapeContext& ctx) {
  TensorType x = ctx.Input("XShape").type();
  SCULL_CHECK(x.shape.rank() > 0, "XShape must have X's sizes and then 0, but has rank 0");
  x.shape = x.shape.Slice(0, x.shape.rank() - 1);
  const TensorType loss = LossType(ctx, x, -1, Labels::kHard);
  CheckType(ctx, "MatchX", loss);
  CheckType(ctx, "Y@GRAD", loss);
  ctx.SetOutput("X@GRAD", x);
}

void MakeGrad2(GradContext& ctx) {
  ctx.Append("cross_entropy_grad2",
             {{"MatchX", ctx.Output("MatchX")},
              {"XShape", ctx.Output("XShape")},
              {"Label", ctx.Input("Label")},
              {"Y@GRAD", ctx.OutputGrad("Y")}},
             {{"X@GRAD", ctx.InputGrad("X")}});
}

void InferSigmoidLoss(ShapeContext& ctx) {
  CheckType(ctx, "Label", ctx.Input("X").type());
  InferLikeX(ctx);
}

SCULL_REGISTER_OP(softmax_with_cross_entropy)
    .Doc(
        "softmax along one axis, and then cross_entropy along it. If use_softmax is false, Logits are "
        "probabilities already. The result is always that of numeric_stable_mode.")
    .Input("Logits")
    .Input("Label", kNoGradient)
    .Output("Loss")
    .Output("Softmax")
    .With(DeclareSoftmaxAttrs)
    .InferShape(InferWithSoftmax)
    .GradMaker(MakeWithSoftmaxGrad)
    .InPir({.name = "cross_entropy_with_softmax", .results = {"Softmax", "Loss"}});

SCULL_REGISTER_OP(softmax_with_cross_entropy_grad)
    .Doc(
        "The gradient of softmax_with_cross_entropy's Loss. As in Paddle, it takes each lane of soft labels "
        "to sum to 1.")
    .Input("Softmax")
    .Input("Label", kNoGradient)
    .Input("Loss@GRAD")
    .Output("Logits@GRAD")
    .With(DeclareSoftmaxAttrs)
    .InferShape(InferWithSoftmaxGrad);

SCULL_REGISTER_OP(cross_entropy)
    .Doc(
        "-log of the probability that X gives, along its last axis, to the class in Label; 0 where that is "
        "ignore_index. Label has size 1 on that axis, or lacks it. A soft label has X's type, and weighs "
        "every class. As in Paddle, log(0) counts as -1e20.")
    .Input("X")
    .Input("Label", kNoGradient)
    .Output("Y")
    .With(DeclareLabelAttrs)
    .InferShape(Infer)
    .GradOp(Gradient::kFromInputs);

SCULL_REGISTER_OP(cross_entropy2)
    .Doc(
        "cross_entropy for hard labels. Its gradient reads not X but MatchX, the probabilities of the "
        "labels, and XShape, an empty tensor with X's sizes and then 0.")
    .Input("X")
    .Input("Label", kNoGradient)
    .Output("Y")
    .Output("MatchX", kOptional | kNoGradient)
    .Output("XShape", kOptional | kNoGradient)
    .With(DeclareIgnoreIndex)
    .InferShape(Infer2)
    .GradMaker(MakeGrad2);

SCULL_REGISTER_OP(cross_entropy_grad2)
    .Doc("The gradient of cross_entropy2.")
    .Input("MatchX")
    .Input("XShape", kNoNeedBuffer)
    .Input("Label", kNoGradient)
    .Input("Y@GRAD")
    .Output("X@GRAD")
    .With(DeclareIgnoreIndex)
    .InferShape(InferGrad2);

SCULL_REGISTER_OP(sigmoid_cross_entropy_with_logits)
    .Doc(
        "The cross entropy of each sigmoid(X) with the probability Label, or 0 where that is ignore_index. "
        "`normalize` divides by the number of labels that count.")
    .Input("X")
    .Input("Label", kNoGradient)
    .Attr("ignore_index", -100)
    .Attr("normalize", false)
    .Output("Out")
    .InferShape(InferSigmoidLoss)
    .InPir()
    .GradOp(Gradient::kFromInputs);

}  // namespace
}  // namespace scull::operators
