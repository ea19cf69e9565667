// The ops on sequences of integers.
#include "operators/sequence/sequence_rules.h"

namespace scull::operators {
namespace {

void CheckTokens(const ShapeContext& ctx, Name slot) {
  CheckIntegers(ctx, slot);
  CheckRank(ctx, slot, 2);
  CheckOneElementInEachRow(ctx, slot);
}

void InferErase(ShapeContext& ctx) {
  CheckTokens(ctx, "X");
  const Tensor& x = ctx.Input("X");
  CountSequences(ctx, x, "X");
  ctx.SetOutput("Out", Regrouped(x, std::max(x.lod().levels(), 1)));
}

void InferEnumerate(ShapeContext& ctx) {
  CheckTokens(ctx, "X");
  CountFlatSequences(ctx, "X");
  const int64_t window = ctx.Int("win_size");
  SCULL_CHECK(window >= 2, "win_size must be at least 2, but is {}", window);
  const Tensor& x = ctx.Input("X");
  ctx.SetOutput("Out", {x.dtype(), {x.shape()[0], window}, x.lod()});
}

void InferCtcAlign(ShapeContext& ctx) {
  const Tensor& input = ctx.Input("Input");
  CheckIntegers(ctx, "Input");
  if (ctx.OptionalInput("InputLength") == nullptr) {
    CheckOneElementInEachRow(ctx, "Input");
    ctx.SetOutput("OutputLength", {input.dtype(), {CountFlatSequences(ctx, "Input"), 1}});
    ctx.SetOutput("Output", {input.dtype(), {kUnknownSize, 1}, Lod::Unknown(1)});
    return;
  }
  CheckRank(ctx, "Input", 2);
  CheckOneForEachSequence(ctx, "InputLength", input.shape()[0]);
  ctx.SetOutput("OutputLength", {input.dtype(), {input.shape()[0], 1}});
  ctx.SetOutput("Output", {input.dtype(), input.shape()});
}

SCULL_REGISTER_OP(sequence_erase)
    .Doc("Removes the listed tokens from each innermost sequence of X.")
    .Input("X")
    .Output("Out", kSizedByKernel)
    .RequiredAttr("tokens", AttrType::kInts)
    .InferShape(InferErase);

SCULL_REGISTER_OP(sequence_enumerate)
    .Doc("For each token of X, the win_size tokens that start with it. pad_value follows a sequence's end.")
    .Input("X")
    .Output("Out")
    .RequiredAttr("win_size", AttrType::kInt)
    .Attr("pad_value", 0)
    .InferShape(InferEnumerate);

SCULL_REGISTER_OP(ctc_align)
    .Doc(
        "Merges each sequence's runs of one token, if merge_repeated is set, and then removes the blanks. "
        "Input has a LoD or, with InputLength, is padded to [sequences, steps]; Output is then filled up "
        "with padding_value. OutputLength tells how many tokens remain.")
    .Input("Input")
    .Input("InputLength", kOptional)
    .Output("Output", kSizedByKernel)
    .Output("OutputLength", kOptional)
    .Attr("blank", 0)
    .Attr("merge_repeated", true)
    .Attr("padding_value", 0)
    .InferShape(InferCtcAlign)
    .InPir();

}  // namespace
}  // namespace scull::operators
