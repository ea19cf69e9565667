#include "tests/support/case_draw.h"

#include <cmath>

#include "framework/elements.h"

namespace scull::testing {
namespace {

std::map<std::string, CaseFunction>& CaseFunctions() {
  static std::map<std::string, CaseFunction> functions;
  return functions;
}

}  // namespace

CaseRegistration::CaseRegistration(std::initializer_list<std::pair<const char*, CaseFunction>> functions) {
  CaseFunctions().insert(functions.begin(), functions.end());
}

std::vector<std::string> OpsWithCases() {
  std::vector<std::string> types;
  for (const auto& [type, function] : CaseFunctions()) types.push_back(type);
  return types;
}

OpCase DrawCase(const std::string& type, Draw& draw, CaseSize size) {
  CaseDraw case_draw(draw, size);
  OpCase drawn = CaseFunctions().at(type)(case_draw);
  drawn.type = type;
  draw = static_cast<const Draw&>(case_draw);  // The caller's stream goes on from here.
  return drawn;
}

void CaseDraw::Widen(std::initializer_list<DType> dtypes) {
  if (size_.other_dtypes) size_.dtype = OneOf(dtypes);
}

Tensor CaseDraw::PositiveInput(const Shape& shape, Lod lod) {
  Tensor tensor = Input(shape, std::move(lod));
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const Number least = IsFloat(dtype()) ? 0.5 : 1;
    StoreNumber(std::abs(ReadElement(tensor, i)) + least, dtype(), tensor.bytes() + i * SizeOf(dtype()));
  }
  return tensor;
}

std::array<int64_t, 3> CaseDraw::MatrixSizes() {
  const auto side = static_cast<int64_t>(std::sqrt(elements()));
  return {Size(2 * side), Size(side / 2 + 2), Size(side / 2 + 2)};
}

Shape CaseDraw::Shrunk(Shape shape) {
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = Flip() ? 1 : shape[axis];
  return shape.Slice(Flip() ? 0 : Between(0, shape.rank()), shape.rank());
}

OpCase Unary(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(1, 2);
  return {"", {{"X", {draw.Input(shape, draw.Sequences(shape[0]))}}}};
}

OpCase AlongAnAxis(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(0, 3);
  const int rank = std::max(shape.rank(), 1);
  return {"", {{"X", {draw.Input(shape)}}}, {{"axis", draw.Between(-rank, rank - 1)}}};
}

}  // namespace scull::testing
