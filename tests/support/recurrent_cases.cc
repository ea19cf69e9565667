#include <cmath>

#include "framework/elements.h"
#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

using enum DType;

// Small enough that a recurrence forgets its rounding errors, whatever its activations.
Tensor Damped(CaseDraw& draw, const Shape& shape, int64_t terms = 1, Lod lod = {}) {
  Tensor tensor = draw.Input(shape, std::move(lod));
  const Number scale = 0.1 / std::sqrt(terms + 1);
  for (int64_t i = 0; i < tensor.size(); ++i)
    StoreNumber(ReadElement(tensor, i) * scale, tensor.dtype(), tensor.bytes() + i * SizeOf(tensor.dtype()));
  return tensor;
}

const char* SomeActivation(CaseDraw& draw) { return draw.OneOf({"sigmoid", "tanh", "relu", "identity"}); }

OpCase Rnn(CaseDraw& draw) {
  const std::string mode = draw.OneOf({"LSTM", "GRU", "RNN_TANH", "RNN_RELU"});
  const auto side = static_cast<int64_t>(std::cbrt(draw.elements()));
  const int steps = draw.Size(side);
  const int sequences = draw.Size(side);
  const int width = draw.Size(side) + 1;
  const int layers = draw.Between(1, 3);
  const int directions = draw.Between(1, 2);
  const int64_t gates = mode == "LSTM" ? 4 * width : mode == "GRU" ? 3 * width : width;
  const int input_width = draw.Size(side);
  OpCase rnn{"",
             {{"Input", {draw.Input({steps, sequences, input_width})}}},
             {{"mode", mode},
              {"hidden_size", width},
              {"num_layers", layers},
              {"is_bidirec", directions == 2},
              {"dropout_prob", draw.OneOf({0.0F, 0.5F})},
              {"is_test", draw.Flip()}}};
  for (int part = 0; part < (mode == "LSTM" ? 2 : 1); ++part)
    rnn.inputs["PreState"].push_back(draw.Input({layers * directions, sequences, width}));
  std::vector<Tensor>& weights = rnn.inputs["WeightList"];
  for (int cell = 0; cell < layers * directions; ++cell) {
    for (const int columns : {cell < directions ? input_width : directions * width, width})
      weights.push_back(Damped(draw, {gates, columns}, columns / 16));
  }
  for (int bias = 0; bias < 2 * layers * directions; ++bias) weights.push_back(draw.Input({gates}));
  if (draw.Flip()) rnn.inputs["SequenceLength"] = {draw.Values({kInt32, {sequences}}, 0, steps)};
  return rnn;
}

OpCase AlongLod(CaseDraw& draw, int64_t gates, int64_t bias_parts, const std::vector<std::string>& states) {
  const auto side = static_cast<int64_t>(std::sqrt(draw.elements()));
  const int rows = draw.Size(2 * side);
  const int width = draw.Size(side / 4 + 2);
  const Lod lod = draw.Sequences(rows);
  OpCase op_case{"",
                 {{"Input", {Damped(draw, {rows, gates * width}, 0, lod)}},
                  {"Weight", {Damped(draw, {width, gates * width}, width)}},
                  {"Bias", {Damped(draw, {1, bias_parts * width})}}},
                 {{"is_reverse", draw.Flip()}, {"gate_activation", SomeActivation(draw)}}};
  if (draw.Flip()) {
    for (const std::string& slot : states)
      op_case.inputs[slot] = {draw.Input({std::ssize(lod[0]) - 1, width})};
  }
  return op_case;
}

OpCase Lstm(CaseDraw& draw) {
  const bool has_peepholes = draw.Flip();
  OpCase lstm = AlongLod(draw, 4, has_peepholes ? 7 : 4, {"H0", "C0"});
  lstm.attrs.insert({{"use_peepholes", has_peepholes},
                     {"cell_activation", SomeActivation(draw)},
                     {"candidate_activation", SomeActivation(draw)}});
  return lstm;
}

OpCase Gru(CaseDraw& draw) {
  OpCase gru = AlongLod(draw, 3, 3, {"H0"});
  // Otherwise a negative update gate would make the state grow without bound.
  const bool must_be_original =
      gru.attrs.at("gate_activation") == "identity" || gru.attrs.at("gate_activation") == "tanh";
  gru.attrs.insert({{"origin_mode", must_be_original || draw.Flip()}, {"activation", SomeActivation(draw)}});
  if (draw.Flip()) gru.inputs.erase("Bias");
  return gru;
}

OpCase PaddedChain(CaseDraw& draw, const std::string& emissions, int extra_rows) {
  const int tags = draw.Between(2, 20);
  const Shape steps = draw.Sizes(2, draw.elements() / tags + 1);
  return {"",
          {{emissions, {draw.Input(Shape(steps).Append(tags))}},
           {"Transition", {draw.Input({tags + extra_rows, tags})}},
           {"Length", {draw.Values({kInt64, {steps[0]}}, 0, static_cast<int>(steps[1]))}}}};
}

OpCase CrfDecoding(CaseDraw& draw) {
  OpCase crf = PaddedChain(draw, "Emission", 2);
  Tensor& emission = crf.inputs["Emission"][0];
  if (draw.Flip()) {
    crf.inputs.erase("Length");
    const int64_t rows = emission.shape().Count(0, 2);
    emission = draw.Input({rows, emission.shape().back()}, draw.Sequences(rows));
  }
  if (draw.Flip())
    crf.inputs["Label"] = {draw.Values({kInt64, emission.shape().Slice(0, emission.rank() - 1)}, 0, 1)};
  return crf;
}

OpCase ViterbiDecode(CaseDraw& draw) {
  OpCase viterbi = PaddedChain(draw, "Input", 0);
  viterbi.attrs.emplace("include_bos_eos_tag", draw.Flip());
  return viterbi;
}

OpCase ChainLoss(CaseDraw& draw) {
  OpCase crf = CrfDecoding(draw);
  const Tensor& emission = crf.inputs["Emission"][0];
  crf.inputs["Label"] = {
      draw.Values({kInt64, emission.shape().Slice(0, emission.rank() - 1), emission.lod()}, 0, 1)};
  crf.attrs.emplace("ignore_index", draw.OneOf({-100, 1}));
  return crf;
}

OpCase Ctc(CaseDraw& draw) {
  const int count = draw.Between(1, 3);
  const int classes = draw.Between(2, 5);
  const int steps = draw.Between(1, 7);
  return {"",
          {{"Logits", {draw.Input({steps, count, classes})}},
           {"Label", {draw.Values({kInt32, {count, 3}}, 1, classes - 1)}},
           {"LogitsLength", {draw.Values({kInt64, {count}}, 0, steps)}},
           {"LabelLength", {draw.Values({kInt64, {count}}, 0, 3)}}}};
}

const CaseRegistration kCases{
    {"linear_chain_crf", ChainLoss},
    {"warpctc", Ctc},
    {"crf_decoding", CrfDecoding},
    {"gru", Gru},
    {"lstm", Lstm},
    {"rnn", Rnn},
    {"viterbi_decode", ViterbiDecode},
};

}  // namespace
}  // namespace scull::testing
