// What Paddle Inference's passes make of the ops on sequences and their neighbours.
#include "operators/named_activation.h"
#include "scull/op_schema.h"

namespace scull::operators {
namespace {

Builder::Arguments Projected(const Builder& b) {
  return {{"Input", Apply("mul", b["X"], b["WeightX"])}, {"Weight", b["WeightH"]}};
}

std::vector<Value> Pooled(Builder& b) {
  std::vector<Value> parts = b.Inputs("X");
  for (Value& part : parts) part = b.CallAlike("sequence_pool", {{"X", part}});
  return parts;
}

void LowerPoolsWithCounts(Builder& b) {
  const auto log_of = [](Value x, int64_t column) {
    return Apply("log", Slice(x, 1, column, column + 1) + 1);
  };
  std::vector<Value> columns;
  for (const Value x : Pooled(b)) {
    const Value shows = log_of(x, 0);
    columns.insert(columns.end(), {shows, log_of(x, 1) - shows, Slice(x, 1, 2, INT32_MAX)});
  }
  b.Set("Out", Concat(columns, 1));
}

void LowerExpandedFc(Builder& b) {
  std::vector<Value> parts = b.Inputs("X");
  for (Value& part : std::span(parts).subspan(1)) part = Apply("sequence_expand_as", part, parts[0]);
  b.Set("Out", b.Call("fc", {{"Input", Concat(parts, 1)}, {"W", b["FCWeight"]}, {"Bias", b["FCBias"]}},
                      {{"activation_type", b.String("fc_activation")}}));
}

void DeclareRecurrence(OpSchema& schema) {
  schema.Output("Hidden")
      .Output("XX", kOptional)
      .Output("BatchedInput", kOptional)
      .Output("ReorderedH0", kOptional)
      .Attr("gate_activation", "sigmoid")
      .Attr("is_reverse", false)
      .IgnoredAttrs({"use_seq", "force_fp32_output", "Scale_data", "Shift_data", "Scale_weights"});
}

void DeclarePools(OpSchema& schema) {
  schema.Input("X", kList).Output("Out").Attr("pooltype", "SUM").FixedAttr("axis", 1);
}

SCULL_REGISTER_OP(fusion_gru)
    .Doc("The gru of X times WeightX, with WeightH for the state. Of the outputs, only Hidden may be read.")
    .Input("X")
    .Input("H0", kOptional)
    .Input("WeightX")
    .Input("WeightH")
    .Input("Bias", kOptional)
    .With(DeclareRecurrence)
    .Output("BatchedOut", kOptional)
    .Attr("activation", "tanh")
    .Attr("origin_mode", false)
    .LowersTo([](Builder& b) { b.Become("gru", Projected(b)); })
    .InPir({.results = {"ReorderedH0", "XX", "BatchedInput", "BatchedOut", "Hidden"}});

SCULL_REGISTER_OP(fusion_lstm)
    .Doc(
        "The lstm of X times WeightX, with WeightH for the state. Of the outputs, only Hidden and Cell may "
        "be "
        "read.")
    .Input("X")
    .Input("WeightX")
    .Input("WeightH")
    .Input("Bias")
    .Input("H0", kOptional)
    .Input("C0", kOptional)
    .With(DeclareRecurrence)
    .Output("Cell", kOptional)
    .Output("BatchedHidden", kOptional)
    .Output("BatchedCell", kOptional)
    .Output("BatchedCellPreAct", kOptional)
    .Output("BatchedGate", kOptional)
    .Output("ReorderedC0", kOptional)
    .Output("CheckedCell", kOptional)
    .Attr("use_peepholes", true)
    .Attr("cell_activation", "tanh")
    .Attr("candidate_activation", "tanh")
    .LowersTo([](Builder& b) { b.Become("lstm", Projected(b)); })
    .InPir({.results = {"Hidden", "Cell", "XX", "BatchedInput", "BatchedHidden", "BatchedCell", "ReorderedH0",
                        "ReorderedC0", "CheckedCell"},
            .renamed = {{"scale_data", ""}, {"shift_data", ""}, {"scale_weights", ""}}});

SCULL_REGISTER_OP(fusion_seqconv_eltadd_relu)
    .Doc("The relu of sequence_conv plus Bias. Nothing may read ColMat.")
    .Input("X")
    .Input("Filter")
    .Input("Bias")
    .Output("Out")
    .Output("ColMat", kOptional)
    .RequiredAttr("contextLength", AttrType::kInt)
    .Attr("contextStart", 0)
    .Attr("contextStride", 1)
    .LowersTo([](Builder& b) {
      b.Set("Out", Apply("relu", b.CallAlike("sequence_conv") + Reshape(b["Bias"], Axes{-1})));
    })
    .InPir({.renamed = {{"context_length", "contextLength"},
                        {"context_start", "contextStart"},
                        {"context_stride", "contextStride"}}});

SCULL_REGISTER_OP(fusion_seqpool_concat)
    .Doc("The sequence_pool of each X, side by side.")
    .With(DeclarePools)
    .LowersTo([](Builder& b) { b.Set("Out", Concat(Pooled(b), 1)); })
    .InPir();

SCULL_REGISTER_OP(fusion_seqpool_cvm_concat)
    .Doc(
        "As fusion_seqpool_concat, but the first two columns of each pool count shows and clicks. They "
        "become "
        "log(shows + 1) and log(clicks + 1) - log(shows + 1). CVM is not read.")
    .With(DeclarePools)
    .Input("CVM", kNoNeedBuffer)
    .FixedAttr("use_cvm", true)
    .LowersTo(LowerPoolsWithCounts)
    .InPir();

SCULL_REGISTER_OP(fusion_seqexpand_concat_fc)
    .Doc(
        "The fc of all X side by side. The first holds sequences, and each other one has a row for each of "
        "those, which is repeated along it. Nothing may read FCOut.")
    .Input("X", kList)
    .Input("FCWeight")
    .Input("FCBias", kOptional)
    .Output("Out")
    .Output("FCOut", kOptional)
    .Attr("fc_activation", "identity")
    .LowersTo(LowerExpandedFc);

}  // namespace
}  // namespace scull::operators
