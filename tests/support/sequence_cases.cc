#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

using enum DType;

OpCase SequenceConv(CaseDraw& draw) {
  const int length = draw.Between(1, 5);
  const int start = draw.Between(-6, 3);
  const auto [rows, in, out] = draw.MatrixSizes();
  const int padding = std::max(0, -start) + std::max(0, start + length - 1);
  return {
      "",
      {{"X", {draw.Input({rows, in}, draw.Sequences(rows))}},
       {"Filter", {draw.Input({length * in, out})}},
       {"PaddingData", {draw.Input({padding, in})}}},
      {{"contextLength", length}, {"contextStart", start}, {"paddingTrainable", padding > 0 && draw.Flip()}}};
}

OpCase SequenceMask(CaseDraw& draw) {
  draw.Widen({kInt32, kInt64, kFloat32, kFloat64});
  const int width = draw.Size(300) + 1;
  const DType out = draw.OneOf({kBool, kInt16, kFloat16, kInt32, kInt64, kFloat32, kFloat64});
  OpCase mask{"",
              {{"X",
                {draw.Values({draw.dtype(), draw.Sizes(draw.Between(0, 2), draw.elements() / width + 1)}, -2,
                             width + 2)}}},
              {{"maxlen", draw.Flip() ? width : -1}, {"out_dtype", static_cast<int>(out)}}};
  if (draw.Flip()) mask.inputs["MaxLenTensor"] = {Tensor::From<int32_t>({width}, {1})};
  return mask;
}

OpCase SequencePool(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(1, 3);
  OpCase pool{
      "",
      {{"X", {draw.Input(shape, draw.Sequences(shape[0]))}}},
      {{"pooltype", draw.OneOf({"AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST"})}, {"pad_value", 2.5F}}};
  pool.has_second_order = pool.attrs.at("pooltype") != "MAX";
  return pool;
}

OpCase SequencePad(CaseDraw& draw) {
  // Padding squares the number of rows at worst.
  const int64_t rows = draw.Size(40);
  const Shape row = draw.Sizes(draw.Between(0, 2), draw.elements() / 40 + 2);
  return {"",
          {{"X", {draw.Input(Shape{rows}.Append(row), draw.Sequences(rows))}},
           {"PadValue", {draw.Input(draw.Flip() ? row : Shape{1})}}},
          {{"padded_length", draw.Flip() ? rows + 1 : -1}}};
}

const CaseRegistration kCases{
    {"sequence_conv", SequenceConv},
    {"sequence_mask", SequenceMask},
    {"sequence_pad", SequencePad},
    {"sequence_pool", SequencePool},
};

}  // namespace
}  // namespace scull::testing
