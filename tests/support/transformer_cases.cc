#include "operators/math/equation.h"
#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

OpCase Einsum(CaseDraw& draw) {
  const std::string text = draw.OneOf({"ij->ji", "ii", "iji->j", "i,j", "i,i", "ij,jk", "ji,kj->ki",
                                       "ijk,kj->i", "ijk,ik->ji", "...j,jk->k...", "iij,jk->i", "ijk,jk"});
  const size_t count = text.find(',') == std::string::npos ? 1 : 2;
  const Shape sizes = draw.ShapeOfRank(3, 3);
  OpCase einsum{.type = "", .inputs = {}, .attrs = {{"equation", text}}, .outputs = {"Out"}};
  for (const std::string& labels : Equation::Parse(text, count).operands) {
    Shape shape;
    for (const char label : labels) shape.Append(sizes[label == Equation::kEllipsis ? 0 : label - 'i']);
    const bool broadcasts = count == 2 && labels != "iij" && draw.Between(0, 3) == 0;
    if (broadcasts) shape[draw.Between(0, shape.rank() - 1)] = 1;
    einsum.inputs["Operands"].push_back(draw.Input(shape));
  }
  return einsum;
}

OpCase PositionEncoding(CaseDraw& draw) {
  const bool is_ragged = draw.Flip();
  const Shape shape = draw.ShapeOfRank(is_ragged ? 1 : 2, is_ragged ? 1 : 2).Append(2 * draw.Between(0, 3));
  return {"", {{"X", {draw.Input(shape, is_ragged ? draw.Sequences(shape[0]) : Lod())}}}, {{"alpha", 0.5F}}};
}

OpCase MaskedSoftmax(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(4, 4);
  return {"", {{"X", {draw.Input(shape)}}, {"Mask", {draw.Input(draw.Shrunk(shape))}}}};
}

OpCase CausalSoftmax(CaseDraw& draw) { return {"", {{"X", {draw.Input(draw.ShapeOfRank(2, 4))}}}}; }

OpCase ResidualNorm(CaseDraw& draw) {
  const int width = draw.Between(2, 6);
  const Shape shape = draw.ShapeOfRank(1, 2).Append(width);
  OpCase norm{.type = "",
              .inputs = {{"x", {draw.Input(shape)}}, {"norm_weight", {draw.Input({width})}}},
              .attrs = {{"begin_norm_axis", shape.rank() - 1}, {"epsilon", 0.1F}},
              .has_second_order = false};
  if (draw.Flip()) norm.inputs["norm_bias"] = {draw.Input({width})};
  if (draw.Flip()) norm.inputs.insert({{"residual", {draw.Input(shape)}}, {"bias", {draw.Input({width})}}});
  return norm;
}

const CaseRegistration kCases{
    {"add_position_encoding", PositionEncoding},
    {"einsum", Einsum},
    {"fused_bias_residual_layernorm", ResidualNorm},
    {"fused_rms_norm_quant", ResidualNorm},
    {"fused_softmax_mask", MaskedSoftmax},
    {"fused_softmax_mask_upper_triangle", CausalSoftmax},
    {"rms_norm", ResidualNorm},
};

}  // namespace
}  // namespace scull::testing
