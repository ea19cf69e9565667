// The ops of Paddle Inference's passes, single steps of recurrences, and weights that are stored as integers.
#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

using enum DType;

int Side(CaseDraw& draw) { return draw.Between(1, 5); }

OpCase Fc(CaseDraw& draw) {
  const auto [rows, depth, columns] = draw.MatrixSizes();
  const int padding = draw.OneOf({0, 4});
  return {"",
          {{"Input", {draw.Input({rows, depth})}},
           {"W", {draw.Input({depth + padding, columns + padding})}},
           {"Bias", {draw.Input({columns})}}},
          {{"padding_weights", padding > 0}, {"activation_type", draw.OneOf({"", "relu"})}}};
}

OpCase Product(CaseDraw& draw) {
  const auto [rows, depth, columns] = draw.MatrixSizes();
  return {"", {{"X", {draw.Input({rows, depth})}}, {"Y", {draw.Input({depth, columns})}}}, {}, {"Out"}};
}

// With one term, the result is only the rounding of a difference that is 0.
OpCase SquaredMatSub(CaseDraw& draw) {
  const OpCase product = Product(draw);
  return product.inputs.at("Y")[0].shape()[0] == 1 ? SquaredMatSub(draw) : product;
}

OpCase GemmEpilogue(CaseDraw& draw) {
  OpCase gemm = Product(draw);
  gemm.inputs["Bias"] = {draw.Input({gemm.inputs["Y"][0].shape()[1]})};
  gemm.attrs.emplace("activation", draw.OneOf({"none", "relu"}));
  return gemm;
}

OpCase RepeatedFc(CaseDraw& draw) {
  const int width = Side(draw);
  return {"",
          {{"X", {draw.Input({Side(draw), 3})}},
           {"W", {draw.Input({3, width}), draw.Input({width, 2})}},
           {"Bias", {draw.Input({1, width}), draw.Input({1, 2})}}}};
}

OpCase Functors(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(1, 3);
  std::vector<std::string> functors{"elementwise_add", draw.OneOf({"scale", "tanh"})};
  if (draw.Flip()) std::swap(functors[0], functors[1]);
  return {"",
          {{"X", {draw.Input(shape)}}, {"Y", {draw.Input(draw.Shrunk(shape))}}},
          {{"functor_list", functors}, {"scale", 0.5F}}};
}

OpCase FlattenedConcat(CaseDraw& draw) {
  return {"",
          {{"X", {draw.Input({2, Side(draw), 3}), draw.Input({2, 4, Side(draw)})}}},
          {{"trans_axis", std::vector{0, 2, 1}}, {"flatten_axis", 1}, {"concat_axis", 1}}};
}

OpCase Attention(CaseDraw& draw) {
  const int steps = Side(draw);
  return {"",
          {{"Input", {draw.Input({2, steps, 3})}},
           {"W", {draw.Input({3, 3, 4})}},
           {"Bias", {draw.Input({3, 4})}},
           {"BiasQK", {draw.Input({2, 1, 1, steps})}}},
          {{"head_number", 2}, {"alpha", 0.25F}}};
}

OpCase Normalized(CaseDraw& draw, OpCase op_case, const char* bias = "Bias") {
  op_case.inputs.insert({{"Scale", {draw.Input({4})}}, {bias, {draw.Input({4})}}});
  op_case.has_second_order = false;
  return op_case;
}

OpCase SkipLayerNorm(CaseDraw& draw) {
  const Shape shape{2, Side(draw), 4};
  return Normalized(draw, {"", {{"X", {draw.Input(shape)}}, {"Y", {draw.Input(shape)}}}});
}

OpCase Embeddings(CaseDraw& draw) {
  const TensorType ids{kInt64, {2, Side(draw), 1}};
  return Normalized(draw, {"",
                           {{"Ids", {draw.Values(ids, 0, 4), draw.Values(ids, 0, 1)}},
                            {"Embs", {draw.Input({5, 4}), draw.Input({2, 4})}}}});
}

OpCase NormalizedFc(CaseDraw& draw) {
  const int rows = Side(draw);
  return Normalized(
      draw,
      {"", {{"X", {draw.Input({rows, 3})}}, {"W", {draw.Input({3, 4})}}, {"Y", {draw.Input({rows, 4})}}}},
      "Bias1");
}

Tensor Ragged(CaseDraw& draw, int64_t width) {
  const int rows = Side(draw);
  return draw.Input({rows, width}, draw.Sequences(rows));
}

template <int kGates, int kBiasParts>
OpCase Recurrence(CaseDraw& draw) {
  return {"",
          {{"X", {Ragged(draw, 3)}},
           {"WeightX", {draw.Input({3, 2 * kGates})}},
           {"WeightH", {draw.Input({2, 2 * kGates})}},
           {"Bias", {draw.Input({1, 2 * kBiasParts})}}},
          {{"is_reverse", draw.Flip()}},
          {"Hidden"},
          {},
          /*has_second_order=*/false};
}

OpCase SequenceConv(CaseDraw& draw) {
  return {"",
          {{"X", {Ragged(draw, 2)}}, {"Filter", {draw.Input({6, 4})}}, {"Bias", {draw.Input({1, 4})}}},
          {{"contextLength", 3}, {"contextStart", -1}},
          {"Out"}};
}

OpCase Pools(CaseDraw& draw) {
  const Lod lod = draw.Sequences(6);
  return {"",
          {{"X", {draw.PositiveInput({6, 3}, lod), draw.PositiveInput({6, 3}, lod)}}},
          {{"pooltype", draw.OneOf({"SUM", "SQRT"})}}};
}

OpCase PoolsWithCounts(CaseDraw& draw) {
  OpCase pools = Pools(draw);
  pools.inputs["CVM"] = {draw.Input({1, 2})};
  pools.has_second_order = false;
  return pools;
}

OpCase ExpandedFc(CaseDraw& draw) {
  const Tensor x = Ragged(draw, 2);
  return {"",
          {{"X", {x, draw.Input({std::ssize(x.lod()[0]) - 1, 3})}}, {"FCWeight", {draw.Input({5, 4})}}},
          {},
          {"Out"}};
}

OpCase GruUnit(CaseDraw& draw) {
  const int rows = Side(draw);
  const int width = Side(draw);
  return {"",
          {{"Input", {draw.Input({rows, 3 * width})}},
           {"HiddenPrev", {draw.Input({rows, width})}},
           {"Weight", {draw.Input({width, 3 * width})}}},
          {{"origin_mode", draw.Flip()}}};
}

OpCase LstmUnit(CaseDraw& draw) {
  const int rows = Side(draw);
  const int width = Side(draw);
  return {"",
          {{"X", {draw.Input({rows, 4 * width})}}, {"C_prev", {draw.Input({rows, width})}}},
          {{"forget_bias", 1.0F}}};
}

Tensor Levels(CaseDraw& draw) { return draw.Values({kInt8, draw.ShapeOfRank(0, 3)}, -128, 127); }

OpCase LinearLevels(CaseDraw& draw) {
  return {"", {{"X", {Levels(draw)}}, {"Scale", {draw.Values({kFloat32, {1}})}}}, {{"max_range", 127.0F}}};
}

OpCase LogarithmicLevels(CaseDraw& draw) {
  return {"", {{"X", {Levels(draw)}}, {"Dict", {draw.Input({128})}}}};
}

OpCase WithOneDnnEpilogue(OpCase op, CaseDraw& draw) {
  op.attrs.insert({{"fuse_activation", draw.OneOf({"", "sigmoid", "tanh"})},
                   {"fused_output_scale", draw.OneOf({1.0F, 0.5F})}});
  return op;
}

OpCase FirstOrder(OpCase op) {
  op.has_second_order = false;
  return op;
}

OpCase OneDnnPair(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(1, 3);
  return WithOneDnnEpilogue(
      {"", {{"X", {draw.Input(shape)}}, {"Y", {draw.PositiveInput(draw.Shrunk(shape))}}}}, draw);
}

OpCase OneDnnConv(CaseDraw& draw) {
  const int outputs = Side(draw);
  return WithOneDnnEpilogue({"",
                             {{"Input", {draw.Input({2, 2, 3, Side(draw)})}},
                              {"Filter", {draw.Input({outputs, 2, 2, 1})}},
                              {"Bias", {draw.Input({outputs})}}}},
                            draw);
}

OpCase OneDnnTranspose(CaseDraw& draw) {
  return {"",
          {{"X", {draw.Input({Side(draw), 1, 3})}}},
          {{"fused_squeeze2_axes", std::vector{1}},
           {"axis", std::vector{1, 0}},
           {"fused_unsqueeze2_axes", std::vector{0}}},
          {"Out"},
          {},
          /*has_second_order=*/true,
          /*rank_is_foreseeable=*/false};
}

const CaseRegistration kCases{
    {"fused_conv2d", OneDnnConv},
    {"fused_elementwise_add", OneDnnPair},
    {"fused_elementwise_div", [](CaseDraw& draw) { return FirstOrder(OneDnnPair(draw)); }},
    {"fused_elementwise_mul", OneDnnPair},
    {"fused_elementwise_sub", OneDnnPair},
    {"fused_matmul", [](CaseDraw& draw) { return WithOneDnnEpilogue(Product(draw), draw); }},
    {"fused_softplus", [](CaseDraw& draw) { return FirstOrder(WithOneDnnEpilogue(Unary(draw), draw)); }},
    {"fused_transpose", OneDnnTranspose},
    {"dequantize_abs_max", LinearLevels},
    {"dequantize_log", LogarithmicLevels},
    {"fc", Fc},
    {"fused_elemwise_activation", Functors},
    {"fused_elemwise_add_activation", Functors},
    {"fused_embedding_eltwise_layernorm", Embeddings},
    {"fused_fc_elementwise_layernorm", NormalizedFc},
    {"fused_gemm_epilogue", GemmEpilogue},
    {"fusion_gru", Recurrence<3, 3>},
    {"fusion_lstm", Recurrence<4, 7>},
    {"fusion_repeated_fc_relu", RepeatedFc},
    {"fusion_seqconv_eltadd_relu", SequenceConv},
    {"fusion_seqexpand_concat_fc", ExpandedFc},
    {"fusion_seqpool_concat", Pools},
    {"fusion_seqpool_cvm_concat", PoolsWithCounts},
    {"fusion_squared_mat_sub", SquaredMatSub},
    {"fusion_transpose_flatten_concat", FlattenedConcat},
    {"gru_unit", GruUnit},
    {"lstm_unit", LstmUnit},
    {"multihead_matmul", Attention},
    {"skip_layernorm", SkipLayerNorm},
};

}  // namespace
}  // namespace scull::testing
