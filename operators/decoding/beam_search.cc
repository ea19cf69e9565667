#include "operators/sequence/sequence_rules.h"

namespace scull::operators {
namespace {

SCULL_REGISTER_OP(gather_tree)
    .Doc(
        "The whole sequences of a beam search, traced back from its last step. Ids and Parents are [steps, "
        "batch, beams], and tell each beam's token and which beam of the step before it continues.")
    .Input("Ids", kNoGradient)
    .Input("Parents", kNoGradient)
    .Output("Out", kNoGradient)
    .InferShape([](ShapeContext& ctx) {
      CheckRank(ctx, "Ids", 3);
      CheckType(ctx, "Parents", ctx.Input("Ids").type());
      ctx.SetOutput("Out", {ctx.Input("Ids").dtype(), ctx.Input("Ids").shape()});
    })
    .InPir();

void CheckCount(const ShapeContext& ctx, Name slot, int64_t count) {
  SCULL_CHECK(Agree(ctx.Input(slot).size(), count),
              "for scores of shape {}, {} must have {} elements, but has shape {}",
              ctx.Input("scores").shape(), slot.text(), count, ctx.Input(slot).shape());
}

void InferStep(ShapeContext& ctx) {
  const Tensor& scores = ctx.Input("scores");
  CountSequences(ctx, scores, "scores");
  const int64_t level = ctx.Int("level");
  SCULL_CHECK(!ctx.is_run_time() || (level >= 0 && level < scores.lod().levels()),
              "level is {}, but the LoD of scores has {} levels", level, scores.lod().levels());
  SCULL_CHECK(ctx.Int("beam_size") > 0, "beam_size must be positive, but is {}", ctx.Int("beam_size"));
  CheckSameDType(ctx, "scores", "pre_scores");
  CheckIntegers(ctx, "pre_ids");
  if (scores.shape()[0] != kUnknownSize) {
    CheckCount(ctx, "pre_ids", scores.shape()[0]);
    CheckCount(ctx, "pre_scores", scores.shape()[0]);
  }
  if (ctx.OptionalInput("ids") != nullptr) {
    CheckIntegers(ctx, "ids");
    CheckCount(ctx, "ids", scores.size());
  }
  ctx.SetOutput("selected_ids", {DType::kInt64, {kUnknownSize, 1}, Lod::Unknown(2)});
  ctx.SetOutput("selected_scores", {scores.dtype(), {kUnknownSize, 1}, Lod::Unknown(2)});
  ctx.SetOutput("parent_idx", {DType::kInt32, {kUnknownSize}});
}

SCULL_REGISTER_OP(beam_search)
    .Doc(
        "One step of a beam search. Each row of `scores` rates the tokens that may follow one beam, which "
        "are `ids` or else the columns, and level `level` of its LoD groups the beams by source. Unless "
        "is_accumulated, they are probabilities, whose logarithms are added to pre_scores. A beam whose "
        "pre_ids is end_id goes on only with that, at the same score. Each source keeps its beam_size best, "
        "or none once those have all ended before. The results' LoD groups them by the beam that they "
        "continue, which parent_idx tells too, and those beams by source.")
    .Input("scores", kNoGradient)
    .Input("ids", kOptional | kNoGradient)
    .Input("pre_scores", kNoGradient)
    .Input("pre_ids", kNoGradient)
    .Output("selected_ids", kSizedByKernel | kNoGradient)
    .Output("selected_scores", kSizedByKernel | kNoGradient)
    .Output("parent_idx", kOptional | kSizedByKernel | kNoGradient)
    .RequiredAttr("level", AttrType::kInt)
    .RequiredAttr("beam_size", AttrType::kInt)
    .RequiredAttr("end_id", AttrType::kInt)
    .Attr("is_accumulated", true)
    .InferShape(InferStep)
    .InPir({.operands = {"pre_ids", "pre_scores", "ids", "scores"}});

SCULL_REGISTER_OP(beam_search_decode)
    .Doc(
        "The whole sentences of a search, from the tensor arrays of what beam_search selected in each step. "
        "The results' LoD groups the tokens into sentences, and those by source, the best first. A sentence "
        "has end_id only as its last token.")
    .Input("Scores", kArray | kNoGradient)
    .Input("Ids", kArray | kNoGradient)
    .Output("SentenceIds", kSizedByKernel | kNoGradient)
    .Output("SentenceScores", kSizedByKernel | kNoGradient)
    .RequiredAttr("end_id", AttrType::kInt)
    .IgnoredAttrs({"beam_size"})
    .InferShape([](ShapeContext& ctx) {
      ctx.SetOutput("SentenceIds", {DType::kInt64, {kUnknownSize}, Lod::Unknown(2)});
      ctx.SetOutput("SentenceScores", {ctx.Input("Scores").dtype(), {kUnknownSize}, Lod::Unknown(2)});
    });

}  // namespace
}  // namespace scull::operators
