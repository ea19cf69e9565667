#include <numeric>

#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

using enum DType;

Shape SomeRow(CaseDraw& draw) { return draw.Sizes(draw.Between(0, 2), draw.elements() / 40 + 2); }

Lod OfLengthsUpTo(CaseDraw& draw, int64_t sequences, int longest) {
  Lod::Offsets offsets{0};
  while (std::ssize(offsets) <= sequences) offsets.push_back(offsets.back() + draw.Between(0, longest));
  return {offsets};
}

Tensor Ragged(CaseDraw& draw, int64_t sequences, const Shape& row) {
  const Lod lod = OfLengthsUpTo(draw, sequences, 5);
  return draw.Input(Shape{lod[0].back()}.Append(row), lod);
}

Tensor Tokens(CaseDraw& draw) {
  const int64_t rows = draw.Size(draw.elements());
  return draw.Values({draw.OneOf({kInt32, kInt64}), {rows, 1}, draw.Sequences(rows)}, 0, 3);
}

OpCase AnyRows(CaseDraw& draw) { return {"", {{"X", {Ragged(draw, draw.Size(8), SomeRow(draw))}}}}; }

OpCase SequenceUnpad(CaseDraw& draw) {
  const int sequences = draw.Size(8);
  const int steps = draw.Size(5);
  return {"",
          {{"X", {draw.Input(Shape{sequences, steps}.Append(SomeRow(draw)))}},
           {"Length", {draw.Values({kInt64, {sequences}}, 0, steps)}}}};
}

OpCase SequenceExpandAs(CaseDraw& draw) {
  const int sequences = draw.Size(8);
  return {
      "",
      {{"X", {draw.Input(Shape{sequences}.Append(SomeRow(draw)))}}, {"Y", {Ragged(draw, sequences, {})}}}};
}

OpCase SequenceExpand(CaseDraw& draw) {
  OpCase expand = SequenceExpandAs(draw);
  Tensor& x = expand.inputs["X"][0];
  if (draw.Flip()) x = Ragged(draw, x.shape()[0], SomeRow(draw));
  expand.attrs.emplace("ref_level", draw.Between(-1, 0));
  return expand;
}

OpCase SequenceConcat(CaseDraw& draw) {
  const int sequences = draw.Size(8);
  const Shape row = SomeRow(draw);
  OpCase concat;
  for (int parts = draw.Between(1, 3); parts > 0; --parts)
    concat.inputs["X"].push_back(Ragged(draw, sequences, row));
  return concat;
}

OpCase SequenceReshape(CaseDraw& draw) {
  const int width = draw.Between(1, 4);
  return {"", {{"X", {Ragged(draw, draw.Size(8), {width * draw.Between(0, 3)})}}}, {{"new_dim", width}}};
}

OpCase SequenceSlice(CaseDraw& draw) {
  OpCase slice = AnyRows(draw);
  const Lod::Offsets& offsets = slice.inputs["X"][0].lod()[0];
  std::vector<int64_t> starts;
  std::vector<int64_t> lengths;
  for (size_t i = 1; i < offsets.size(); ++i) {
    starts.push_back(draw.Between(0, offsets[i] - offsets[i - 1]));
    lengths.push_back(draw.Between(0, offsets[i] - offsets[i - 1] - starts.back()));
  }
  slice.inputs["Offset"] = {Tensor::From(starts, {std::ssize(starts), 1})};
  slice.inputs["Length"] = {Tensor::From(lengths, {std::ssize(lengths), 1})};
  return slice;
}

OpCase LodReset(CaseDraw& draw) {
  OpCase reset = AnyRows(draw);
  const int64_t rows = reset.inputs["X"][0].shape()[0];
  const bool appends = draw.Flip();
  Lod::Offsets offsets = draw.Sequences(rows)[0];
  if (appends) {
    offsets.resize(rows + 1);
    std::iota(offsets.begin(), offsets.end(), 0);
  }
  reset.attrs = {{"append", appends}, {"target_lod", offsets}};
  if (draw.Flip())
    reset.inputs["Y"] = {draw.Flip() ? Tensor::From(offsets, {std::ssize(offsets)})
                                     : draw.Input({rows}, {offsets})};
  return reset;
}

OpCase SequenceSoftmax(CaseDraw& draw) {
  return {"", {{"X", {Ragged(draw, draw.Size(draw.elements() / 3), draw.Flip() ? Shape{1} : Shape())}}}};
}

OpCase CosSim(CaseDraw& draw) {
  const Tensor x = Ragged(draw, draw.Size(8), {draw.Between(2, 9)});
  return {"", {{"X", {x}}, {"Y", {draw.Input({draw.Flip() ? 1 : x.shape()[0], x.shape()[1]})}}}};
}

OpCase SequenceErase(CaseDraw& draw) {
  return {"", {{"X", {Tokens(draw)}}}, {{"tokens", std::vector{draw.Between(0, 3), 2}}}};
}

OpCase SequenceEnumerate(CaseDraw& draw) {
  return {"", {{"X", {Tokens(draw)}}}, {{"win_size", draw.Between(2, 4)}, {"pad_value", 7}}};
}

OpCase CtcAlign(CaseDraw& draw) {
  OpCase align{
      "", {{"Input", {Tokens(draw)}}}, {{"blank", draw.Between(0, 3)}, {"merge_repeated", draw.Flip()}}};
  if (draw.Flip()) {
    const Shape shape = draw.ShapeOfRank(2, 2);
    align.inputs = {{"Input", {draw.Values({kInt64, shape}, 0, 3)}},
                    {"InputLength", {draw.Values({kInt64, {shape[0], 1}}, 0, static_cast<int>(shape[1]))}}};
  }
  return align;
}

OpCase Im2Sequence(CaseDraw& draw) {
  const auto sizes = [&](int count, int low, int high) {
    std::vector<int> values(count);
    for (int& value : values) value = draw.Between(low, high);
    return values;
  };
  const int count = draw.Size(4);
  OpCase windows{"",
                 {{"X", {draw.Input({count, draw.Size(4), draw.Between(3, 9), draw.Between(3, 9)})}}},
                 {{"kernels", sizes(2, 1, 3)},
                  {"strides", sizes(2, 1, 3)},
                  {"paddings", sizes(4, 0, 2)},
                  {"out_stride", sizes(2, 1, 2)}}};
  if (draw.Flip()) windows.inputs["Y"] = {draw.Values({kInt32, {count, 2}}, 6, 12)};
  return windows;
}

const CaseRegistration kCases{
    {"cos_sim", CosSim},
    {"ctc_align", CtcAlign},
    {"im2sequence", Im2Sequence},
    {"lod_reset", LodReset},
    {"sequence_concat", SequenceConcat},
    {"sequence_enumerate", SequenceEnumerate},
    {"sequence_erase", SequenceErase},
    {"sequence_expand", SequenceExpand},
    {"sequence_expand_as", SequenceExpandAs},
    {"sequence_reshape", SequenceReshape},
    {"sequence_reverse", AnyRows},
    {"sequence_slice", SequenceSlice},
    {"sequence_softmax", SequenceSoftmax},
    {"sequence_unpad", SequenceUnpad},
};

}  // namespace
}  // namespace scull::testing
