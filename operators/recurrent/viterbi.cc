#include "framework/elements.h"
#include "operators/sequence/sequence_rules.h"

namespace scull::operators {
namespace {

// Returns the number of tags.
int64_t CheckScores(const ShapeContext& ctx, Name emissions, int rank, int64_t extra_transition_rows) {
  CheckRank(ctx, emissions, rank);
  const Tensor& scores = ctx.Input(emissions);
  const int64_t tags = scores.shape().back();
  SCULL_CHECK(tags != 0, "{} must have a score for at least one tag, but has shape {}", emissions.text(),
              scores.shape());
  CheckRank(ctx, "Transition", 2);
  const int64_t rows = ctx.Input("Transition").shape()[0];
  CheckType(ctx, "Transition", {scores.dtype(), {rows, tags}});
  SCULL_CHECK(rows == kUnknownSize || tags == kUnknownSize || rows - extra_transition_rows == tags,
              "Transition has {} rows for {} tags, but must have {} more rows than tags", rows, tags,
              extra_transition_rows);
  return tags;
}

// Returns the number of sequences.
int64_t CheckTagged(const ShapeContext& ctx) {
  const Tensor& emission = ctx.Input("Emission");
  const bool is_padded = ctx.OptionalInput("Length") != nullptr;
  CheckScores(ctx, "Emission", is_padded ? 3 : 2, 2);
  const int64_t sequences = is_padded ? emission.shape()[0] : CountFlatSequences(ctx, "Emission");
  if (is_padded) CheckOneForEachSequence(ctx, "Length", sequences);
  if (const Tensor* label = ctx.OptionalInput("Label")) {
    CheckIntegers(ctx, "Label");
    const Shape steps = emission.shape().Slice(0, emission.rank() - 1);
    SCULL_CHECK(Agree(label->shape(), steps) || Agree(label->shape(), Shape(steps).Append(1)),
                "Label must have one tag for each of Emission's {} steps, but has shape {}", steps,
                label->shape());
  }
  return sequences;
}

void InferCrfDecoding(ShapeContext& ctx) {
  CheckTagged(ctx);
  const Tensor& emission = ctx.Input("Emission");
  ctx.SetOutput(
      "ViterbiPath",
      {DType::kInt64, {emission.shape()[0], emission.rank() == 3 ? emission.shape()[1] : 1}, emission.lod()});
}

void InferViterbiDecode(ShapeContext& ctx) {
  const int64_t tags = CheckScores(ctx, "Input", 3, 0);
  SCULL_CHECK(tags != 1 || !ctx.Bool("include_bos_eos_tag"),
              "include_bos_eos_tag needs two tags, but there is only one");
  const Tensor& input = ctx.Input("Input");
  const int64_t sequences = input.shape()[0];
  CheckOneForEachSequence(ctx, "Length", sequences);
  int64_t longest = kUnknownSize;
  if (ctx.is_run_time()) {
    longest = 0;
    for (int64_t i = 0; i < sequences; ++i)
      longest = std::max(longest, static_cast<int64_t>(ReadElement(ctx.Input("Length"), i)));
    SCULL_CHECK(longest <= input.shape()[1], "Length holds {}, but Input has only {} steps", longest,
                input.shape()[1]);
  }
  ctx.SetOutput("Scores", {input.dtype(), {sequences}});
  ctx.SetOutput("Path", {DType::kInt64, {sequences, longest}});
}

SCULL_REGISTER_OP(crf_decoding)
    .Doc(
        "The tags with the best total score along each sequence of Emission, which has a LoD or, with "
        "Length, is padded to [sequences, steps, tags]. The first two rows of Transition score the first and "
        "the last tag, and the others each step from one tag to the next. With Label, the result is 1 where "
        "the best tag is that one, and 0 elsewhere. Padding gives 0.")
    .Input("Emission")
    .Input("Transition")
    .Input("Label", kOptional)
    .Input("Length", kOptional)
    .Output("ViterbiPath", kNoGradient)
    .InferShape(InferCrfDecoding)
    .InPir();

SCULL_REGISTER_OP(linear_chain_crf)
    .Doc(
        "Minus the logarithm of the probability of each sequence's tags, when paths are scored as in "
        "crf_decoding. Where Label is "
        "ignore_index, any tag counts. Nothing but the gradient may read the other three outputs, which are "
        "empty.")
    .Input("Emission")
    .Input("Transition")
    .Input("Label", kNoGradient)
    .Input("Length", kOptional | kNoGradient)
    .Output("LogLikelihood")
    .Output("Alpha", kOptional | kNoGradient)
    .Output("EmissionExps", kOptional | kNoGradient)
    .Output("TransitionExps", kOptional | kNoGradient)
    .Attr("ignore_index", -100)
    .InferShape([](ShapeContext& ctx) {
      ctx.SetOutput("LogLikelihood", {ctx.Input("Emission").dtype(), {CheckTagged(ctx), 1}});
      for (const Name slot : {Name("Alpha"), Name("EmissionExps"), Name("TransitionExps")})
        ctx.SetOutput(slot, {ctx.Input("Emission").dtype(), {0}});
    })
    .GradOp(Gradient::kFromInputs, [](OpSchema& grad) {
      for (const char* slot : {"Alpha", "EmissionExps", "TransitionExps"})
        grad.Input(slot, kOptional | kNoNeedBuffer);
      grad.InferShape([](ShapeContext& ctx) {
        CheckType(ctx, "LogLikelihood@GRAD", {ctx.Input("Emission").dtype(), {CheckTagged(ctx), 1}});
        ctx.SetOutput("Emission@GRAD", ctx.Input("Emission").type());
        ctx.SetOutput("Transition@GRAD", ctx.Input("Transition").type());
      });
    });

SCULL_REGISTER_OP(viterbi_decode)
    .Doc(
        "The tags with the best total score along each sequence of Input, which is [sequences, steps, tags], "
        "and those scores. Path is padded with zeros to the largest Length. With include_bos_eos_tag, the "
        "last row of Transition also scores the first tag, and the row before it the last.")
    .Input("Input")
    .Input("Transition")
    .Input("Length", kReadByShapeRule)
    .Output("Scores")
    .Output("Path", kNoGradient)
    .Attr("include_bos_eos_tag", true)
    .InferShape(InferViterbiDecode)
    .InPir();

}  // namespace
}  // namespace scull::operators
