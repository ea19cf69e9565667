#include "operators/sequence/sequence_rules.h"

namespace scull::operators {
namespace {

void InferCtc(ShapeContext& ctx) {
  const Tensor& logits = ctx.Input("Logits");
  const bool is_padded = ctx.OptionalInput("LogitsLength") != nullptr;
  SCULL_CHECK(is_padded == (ctx.OptionalInput("LabelLength") != nullptr),
              "LogitsLength and LabelLength must be given together");
  CheckRank(ctx, "Logits", is_padded ? 3 : 2);
  CheckIntegers(ctx, "Label");
  Shape padded = logits.shape();
  if (is_padded) {
    CheckRank(ctx, "Label", 2);
    SCULL_CHECK(Agree(ctx.Input("Label").shape()[0], padded[1]), "Logits has {} sequences, but Label has {}",
                padded[1], ctx.Input("Label").shape()[0]);
    for (const Name slot : {Name("LogitsLength"), Name("LabelLength")})
      CheckOneForEachSequence(ctx, slot, padded[1]);
  } else {
    CheckOneElementInEachRow(ctx, "Label");
    padded = {ctx.is_run_time() ? 0 : kUnknownSize, CountFlatSequences(ctx, "Logits"), padded[1]};
    SCULL_CHECK(CountFlatSequences(ctx, "Label") == padded[1], "Logits has {} sequences, but Label has {}",
                padded[1], CountFlatSequences(ctx, "Label"));
    for (int64_t i = 0; i < padded[1]; ++i)
      padded[0] = std::max(padded[0], logits.lod()[0][i + 1] - logits.lod()[0][i]);
  }
  const int64_t blank = ctx.Int("blank");
  SCULL_CHECK(blank >= 0 && (padded[2] == kUnknownSize || blank < padded[2]),
              "blank is {}, but there are {} classes", blank, padded[2]);
  ctx.SetOutput("Loss", {logits.dtype(), {padded[1], 1}});
  ctx.SetOutput("WarpCTCGrad", {logits.dtype(), padded});
}

SCULL_REGISTER_OP(warpctc)
    .Doc(
        "The connectionist temporal classification loss: minus the logarithm of the probability that the "
        "softmax of Logits spells each "
        "sequence of Label, once runs are merged and blanks removed. Both have a LoD or, with their lengths, "
        "are padded to [steps, "
        "sequences, classes] and [sequences, tokens]. A label that needs more steps than there are has the "
        "loss 0, unless refuses_long_labels "
        "is set. WarpCTCGrad holds the loss's gradient, padded. norm_by_times divides only the gradient of "
        "Logits by the number of steps.")
    .Input("Logits")
    .Input("Label", kNoGradient)
    .Input("LogitsLength", kOptional | kNoGradient)
    .Input("LabelLength", kOptional | kNoGradient)
    .Output("Loss")
    .Output("WarpCTCGrad", kOptional | kNoGradient)
    .Attr("blank", 0)
    .Attr("norm_by_times", false)
    .Attr("refuses_long_labels", false)
    .InferShape(InferCtc)
    .GradMaker(MakeGradFromSchema)
    .InPir();

SCULL_REGISTER_OP(warpctc_grad)
    .Doc("The gradient of warpctc.")
    .Input("Logits", kNoNeedBuffer)
    .Input("LogitsLength", kOptional | kNoGradient)
    .Input("WarpCTCGrad")
    .Input("Loss@GRAD")
    .Output("Logits@GRAD")
    .Attr("norm_by_times", false)
    .InferShape([](ShapeContext& ctx) {
      const Tensor& logits = ctx.Input("Logits");
      const bool is_padded = ctx.OptionalInput("LogitsLength") != nullptr;
      CheckRank(ctx, "Logits", is_padded ? 3 : 2);
      const Shape padded = is_padded
                               ? logits.shape()
                               : Shape{kUnknownSize, CountFlatSequences(ctx, "Logits"), logits.shape()[1]};
      CheckType(ctx, "WarpCTCGrad", {logits.dtype(), padded});
      CheckType(ctx, "Loss@GRAD", {logits.dtype(), {padded[1], 1}});
      if (is_padded) CheckOneForEachSequence(ctx, "LogitsLength", padded[1]);
      ctx.SetOutput("Logits@GRAD", logits.type());
    });

}  // namespace
}  // namespace scull::operators
