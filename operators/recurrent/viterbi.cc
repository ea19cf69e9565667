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

void InferCrfDecoding(ShapeContext& ctx) {
  const Tensor& emission = ctx.Input("Emission");
  const bool is_padded = ctx.OptionalInput("Length") != nullptr;
  CheckScores(ctx, "Emission", is_padded ? 3 : 2, 2);
  const Shape path{emission.shape()[0], is_padded ? emission.shape()[1] : 1};
  if (is_padded) {
    CheckOneForEachSequence(ctx, "Length", path[0]);
  } else {
    CountFlatSequences(ctx, "Emission");
  }
  if (const Tensor* label = ctx.OptionalInput("Label")) {
    CheckIntegers(ctx, "Label");
    const Shape steps = emission.shape().Slice(0, emission.rank() - 1);
    SCULL_CHECK(Agree(label->shape(), steps) || Agree(label->shape(), Shape(steps).Append(1)),
                "Label must have one tag for each of Emission's {} steps, but has shape {}", steps,
                label->shape());
  }
  ctx.SetOutput("ViterbiPath", {DType::kInt64, path, emission.lod()});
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
    .Output("ViterbiPath")
    .InferShape(InferCrfDecoding)
    .InPir();

SCULL_REGISTER_OP(viterbi_decode)
    .Doc(
        "The tags with the best total score along each sequence of Input, which is [sequences, steps, tags], "
        "and those scores. Path is padded with zeros to the largest Length. With include_bos_eos_tag, the "
        "last row of Transition also scores the first tag, and the row before it the last.")
    .Input("Input")
    .Input("Transition")
    .Input("Length", kReadByShapeRule)
    .Output("Scores")
    .Output("Path")
    .Attr("include_bos_eos_tag", true)
    .InferShape(InferViterbiDecode)
    .InPir();

}  // namespace
}  // namespace scull::operators
