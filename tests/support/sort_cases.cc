#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

using enum DType;

OpCase Argsort(CaseDraw& draw) {
  draw.Widen({kInt32, kInt64, kFloat32, kFloat64});
  OpCase sort = AlongAnAxis(draw);
  sort.attrs.emplace("descending", draw.Flip());
  return sort;
}

template <bool kHasAxis>
OpCase TopK(CaseDraw& draw) {
  draw.Widen({kInt32, kInt64, kFloat32, kFloat64});
  Shape shape = draw.ShapeOfRank(1, 3);
  const int axis = kHasAxis ? draw.Between(-shape.rank(), shape.rank() - 1) : -1;
  const int k = draw.Between(1, ++shape[shape.ResolveAxis(axis)]);
  OpCase top{"", {{"X", {draw.Input(shape, draw.Sequences(shape[0]))}}}};
  if (kHasAxis) top.attrs = {{"axis", axis}, {"largest", draw.Flip()}};
  if (draw.Flip()) {
    top.attrs.emplace("k", k);
  } else {
    top.inputs["K"] = {Tensor::From<int32_t>({k}, {1})};
  }
  return top;
}

const CaseRegistration kCases{
    {"argsort", Argsort},
    {"top_k", TopK<false>},
    {"top_k_v2", TopK<true>},
};

}  // namespace
}  // namespace scull::testing
