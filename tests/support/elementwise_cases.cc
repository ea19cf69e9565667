#include <cmath>

#include "framework/elements.h"
#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

using enum DType;

Tensor Mapped(Tensor tensor, Number (*map)(Number)) {
  for (int64_t i = 0; i < tensor.size(); ++i)
    StoreNumber(map(ReadElement(tensor, i)), tensor.dtype(), tensor.bytes() + i * SizeOf(tensor.dtype()));
  return tensor;
}

template <Number (*kMap)(Number)>
OpCase UnaryOn(CaseDraw& draw) {
  return {"", {{"X", {Mapped(draw.Input(draw.ShapeOfRank(0, 3)), kMap)}}}};
}

Number AboveOne(Number x) { return 1.2 + std::abs(x); }
Number Fraction(Number x) { return 0.5 + 0.4 * std::tanh(x); }
Number Wide(Number x) { return 4 * x; }

OpCase Gelu(CaseDraw& draw) {
  OpCase gelu = Unary(draw);
  gelu.attrs = {{"approximate", draw.Flip()}};
  return gelu;
}

OpCase Pow(CaseDraw& draw) {
  OpCase pow = UnaryOn<AboveOne>(draw);
  pow.attrs = {{"factor", draw.OneOf({2.0F, 3.0F, -0.5F})}};
  if (draw.Flip()) pow.inputs["FactorTensor"] = {Tensor::From<float>({1.5F}, {1})};
  return pow;
}

OpCase Prelu(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(2, 4);
  const std::string mode = draw.OneOf({"all", "channel", "element"});
  const bool channels_last = draw.Flip();
  Shape slopes{1};
  if (mode == "channel") slopes = {channels_last ? shape.back() : shape[1]};
  if (mode == "element") slopes.Append(shape.Slice(1, shape.rank()));
  return {"",
          {{"X", {draw.Input(shape)}}, {"Alpha", {draw.Input(slopes)}}},
          {{"mode", mode}, {"data_format", channels_last ? "NHWC" : "NCHW"}}};
}

OpCase Pair(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(0, 4);
  return {"", {{"X", {draw.Input(draw.Shrunk(shape))}}, {"Y", {draw.Input(draw.Shrunk(shape))}}}};
}

OpCase PositivePair(CaseDraw& draw) {
  OpCase pair = Pair(draw);
  for (auto& [slot, tensors] : pair.inputs) tensors[0] = Mapped(tensors[0], Fraction);
  return pair;
}

OpCase Division(CaseDraw& draw) {
  draw.Widen({kInt32, kInt64, kFloat32, kFloat64});
  OpCase division = Pair(draw);
  division.inputs["Y"] = {draw.PositiveInput(division.inputs["Y"][0].shape())};
  if (!IsFloat(draw.dtype())) division.constant_inputs = {"X", "Y"};
  return division;
}

OpCase Compared(CaseDraw& draw) {
  draw.Widen({kBool, kInt8, kInt32, kInt64, kFloat32, kFloat64});
  return Pair(draw);
}

template <CaseFunction kShapes>
OpCase Bitwise(CaseDraw& draw) {
  OpCase bitwise = kShapes(draw);
  const DType dtype = draw.OneOf({kBool, kInt8, kInt16, kInt32, kInt64});
  for (auto& [slot, tensors] : bitwise.inputs) tensors[0] = draw.Values({dtype, tensors[0].shape()});
  return bitwise;
}

OpCase Where(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(0, 3);
  return {"",
          {{"Condition", {draw.Values({kBool, shape}, 0, 1)}},
           {"X", {draw.Input(shape)}},
           {"Y", {draw.Input(shape)}}}};
}

const CaseRegistration kCases{
    {"abs", Unary},
    {"acos", UnaryOn<Fraction>},
    {"acosh", UnaryOn<AboveOne>},
    {"asin", UnaryOn<Fraction>},
    {"asinh", Unary},
    {"atan", Unary},
    {"atanh", UnaryOn<Fraction>},
    {"bitwise_and", Bitwise<Pair>},
    {"bitwise_not", Bitwise<Unary>},
    {"bitwise_or", Bitwise<Pair>},
    {"bitwise_xor", Bitwise<Pair>},
    {"brelu", Unary},
    {"ceil", Unary},
    {"celu", Unary},
    {"cos", Unary},
    {"cosh", Unary},
    {"elementwise_floordiv", Division},
    {"elementwise_fmax", Pair},
    {"elementwise_fmin", Pair},
    {"elementwise_mod", Division},
    {"elementwise_pow", PositivePair},
    {"elu", Unary},
    {"equal", Compared},
    {"erf", Unary},
    {"exp", Unary},
    {"expm1", Unary},
    {"floor", Unary},
    {"gelu", Gelu},
    {"greater_equal", Compared},
    {"greater_than", Compared},
    {"hard_shrink", Unary},
    {"hard_sigmoid", UnaryOn<Wide>},
    {"hard_swish", UnaryOn<Wide>},
    {"isfinite_v2", Unary},
    {"isinf_v2", Unary},
    {"isnan_v2", Unary},
    {"leaky_relu", Unary},
    {"less_equal", Compared},
    {"less_than", Compared},
    {"log", UnaryOn<AboveOne>},
    {"log10", UnaryOn<AboveOne>},
    {"log1p", UnaryOn<AboveOne>},
    {"log2", UnaryOn<AboveOne>},
    {"logical_and", Compared},
    {"logical_not", Unary},
    {"logical_or", Compared},
    {"logical_xor", Compared},
    {"logit", UnaryOn<Fraction>},
    {"logsigmoid", Unary},
    {"mish", UnaryOn<Wide>},
    {"not_equal", Compared},
    {"pow", Pow},
    {"prelu", Prelu},
    {"reciprocal", UnaryOn<AboveOne>},
    {"relu6", UnaryOn<Wide>},
    {"round", Unary},
    {"rsqrt", UnaryOn<AboveOne>},
    {"selu", Unary},
    {"silu", UnaryOn<Wide>},
    {"sin", Unary},
    {"sinh", Unary},
    {"soft_relu", UnaryOn<Wide>},
    {"softplus", UnaryOn<Wide>},
    {"softshrink", Unary},
    {"softsign", Unary},
    {"stanh", Unary},
    {"swish", UnaryOn<Wide>},
    {"tan", UnaryOn<Fraction>},
    {"tanh_shrink", Unary},
    {"thresholded_relu", Unary},
    {"trunc", Unary},
    {"where", Where},
};

}  // namespace
}  // namespace scull::testing
