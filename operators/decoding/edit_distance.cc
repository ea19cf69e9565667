#include "operators/sequence/sequence_rules.h"

namespace scull::operators {
namespace {

// Returns the number of sequences.
int64_t CheckSequences(const ShapeContext& ctx, Name tokens, Name lengths) {
  CheckIntegers(ctx, tokens);
  if (ctx.OptionalInput(lengths) == nullptr) {
    CheckOneElementInEachRow(ctx, tokens);
    return CountFlatSequences(ctx, tokens);
  }
  CheckRank(ctx, tokens, 2);
  CheckOneForEachSequence(ctx, lengths, ctx.Input(tokens).shape()[0]);
  return ctx.Input(tokens).shape()[0];
}

void Infer(ShapeContext& ctx) {
  const int64_t hypotheses = CheckSequences(ctx, "Hyps", "HypsLength");
  const int64_t references = CheckSequences(ctx, "Refs", "RefsLength");
  SCULL_CHECK(Agree(hypotheses, references), "Hyps has {} sequences, but Refs has {}", hypotheses,
              references);
  ctx.SetOutput("SequenceNum", {DType::kInt64, {1}});
  ctx.SetOutput("Out", {DType::kFloat32, {hypotheses, 1}});
}

SCULL_REGISTER_OP(edit_distance)
    .Doc(
        "How many tokens must be inserted, removed or replaced to turn each sequence of Hyps into that of "
        "Refs. If `normalized`, that is divided by the length of the latter. Each has a LoD or, with its "
        "lengths, is padded to [sequences, steps]. SequenceNum counts the sequences.")
    .Input("Hyps", kNoGradient)
    .Input("Refs", kNoGradient)
    .Input("HypsLength", kOptional | kNoGradient)
    .Input("RefsLength", kOptional | kNoGradient)
    .Output("Out", kNoGradient)
    .Output("SequenceNum", kOptional | kNoGradient)
    .Attr("normalized", false)
    .InferShape(Infer)
    .InPir({.results = {"SequenceNum", "Out"}});

}  // namespace
}  // namespace scull::operators
