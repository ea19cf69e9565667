#include "operators/sequence/sequence_rules.h"

namespace scull::operators {
namespace {

void InferMultinomial(ShapeContext& ctx) {
  Shape shape = ctx.Input("X").shape();
  SCULL_CHECK((shape.rank() == 1 || shape.rank() == 2) && shape.back() != 0,
              "X must be [categories] or [rows, categories], with at least one category, but has shape {}",
              shape);
  int64_t samples = kUnknownSize;
  if (ctx.IsKnown("num_samples")) {
    samples = ctx.Int("num_samples");
    SCULL_CHECK(samples > 0, "num_samples must be positive, but is {}", samples);
    SCULL_CHECK(ctx.Bool("replacement") || shape.back() == kUnknownSize || samples <= shape.back(),
                "without replacement, {} samples cannot be drawn from {} categories", samples, shape.back());
  }
  shape[shape.rank() - 1] = samples;
  ctx.SetOutput("Out", {DType::kInt64, shape});
}

SCULL_REGISTER_OP(multinomial)
    .Doc(
        "For each row of X, num_samples indices that are drawn in proportion to its weights. Without "
        "`replacement` they all differ, and each is drawn from those that remain.")
    .Input("X", kNoGradient)
    .Output("Out", kNoGradient)
    .Attr("num_samples", 1)
    .OverriddenBy("@num_samples")
    .Attr("replacement", false)
    .Is(kRandom)
    .InferShape(InferMultinomial)
    .InPir();

void CheckOneForEachRow(const ShapeContext& ctx, Name slot) {
  CheckSameDType(ctx, "x", slot);
  const int64_t rows = ctx.Input("x").shape()[0];
  SCULL_CHECK(Agree(ctx.Input(slot).size(), rows),
              "{} must have one element for each of the {} rows, but has shape {}", slot.text(), rows,
              ctx.Input(slot).shape());
}

void InferTopP(ShapeContext& ctx) {
  CheckRank(ctx, "x", 2);
  const Tensor& x = ctx.Input("x");
  const int64_t rows = x.shape()[0];
  const int64_t tokens = x.shape()[1];
  SCULL_CHECK(tokens != 0, "x has shape {}, so there is no token to draw", x.shape());
  CheckOneForEachRow(ctx, "ps");
  if (ctx.OptionalInput("threshold") != nullptr) CheckOneForEachRow(ctx, "threshold");
  if (ctx.OptionalInput("topp_seed") != nullptr) CheckOneForEachSequence(ctx, "topp_seed", rows);
  const std::string& mode = ctx.String("mode");
  SCULL_CHECK(mode == "truncated" || mode == "non-truncated",
              "mode must be truncated or non-truncated, but is {}", mode);
  const int64_t k = ctx.Int("k");
  SCULL_CHECK(k >= 0 && (tokens == kUnknownSize || k <= tokens), "k is {}, but x has shape {}", k, x.shape());
  ctx.SetOutput("out", {x.dtype(), {rows, 1}});
  ctx.SetOutput("ids", {DType::kInt64, {rows, 1}});
  ctx.SetOutput("topk_scores", {x.dtype(), {rows, k}});
  ctx.SetOutput("topk_ids", {DType::kInt64, {rows, k}});
}

SCULL_REGISTER_OP(top_p_sampling)
    .Doc(
        "For each row of probabilities in x, draws a token from the nucleus: the likeliest tokens, until "
        "they add up to the row's entry of ps. `ids` is that token, and `out` its probability. In the mode "
        "\"truncated\", the last of them counts only as far as it fits, and the tokens below `threshold` "
        "leave their share to the least likely one that is not. In \"non-truncated\" it counts in full, and "
        "they do not. The likeliest token is always allowed. topp_seed fixes each row's random number, or "
        "else a `seed` other than -1 fixes one for all rows. The other outputs list the k likeliest tokens.")
    .Input("x", kNoGradient)
    .Input("ps", kNoGradient)
    .Input("threshold", kOptional | kNoGradient)
    .Input("topp_seed", kOptional | kNoGradient)
    .Output("out", kOptional | kNoGradient)
    .Output("ids", kOptional | kNoGradient)
    .Output("topk_scores", kOptional | kNoGradient)
    .Output("topk_ids", kOptional | kNoGradient)
    .Attr("seed", -1)
    .Attr("k", 0)
    .Attr("mode", "truncated")
    .Is(kRandom)
    .InferShape(InferTopP)
    .InPir();

}  // namespace
}  // namespace scull::operators
