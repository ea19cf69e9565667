#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

using enum DType;

OpCase Concat(CaseDraw& draw) {
  draw.Widen({kBool, kInt8, kInt16, kFloat32, kInt64});
  Shape shape = draw.ShapeOfRank(1, 3);
  const int axis = draw.Between(-shape.rank(), shape.rank() - 1);
  const int64_t most = shape[shape.ResolveAxis(axis)] + 2;
  const bool ragged = draw.Flip();
  OpCase concat{"", {}, {{"axis", axis}}};
  for (int count = draw.Between(1, 5); count > 0; --count) {
    shape[shape.ResolveAxis(axis)] = draw.Between(0, most);
    concat.inputs["X"].push_back(draw.Input(shape, ragged ? draw.Sequences(shape[0]) : Lod()));
  }
  if (draw.Flip())
    concat = {"", {{"X", concat.inputs["X"]}, {"AxisTensor", {Tensor::From<int64_t>({axis}, {})}}}};
  return concat;
}

OpCase Expand(CaseDraw& draw) {
  draw.Widen({kBool, kInt16, kInt32, kInt64, kFloat32, kFloat64});
  const Shape target = draw.ShapeOfRank(0, 5);
  const std::vector<int64_t> sizes(target.begin(), target.end());
  OpCase expand{"", {{"X", {draw.Input(draw.Shrunk(target))}}}};
  if (draw.Flip()) {
    expand.attrs.emplace("shape", sizes);
  } else {
    expand.inputs["Shape"] = {Tensor::From(sizes, {target.rank()})};
  }
  return expand;
}

const CaseRegistration kCases{
    {"concat", Concat},
    {"expand_v2", Expand},
    {"fill_any_like", Unary},
};

}  // namespace
}  // namespace scull::testing
