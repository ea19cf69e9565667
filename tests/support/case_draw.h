#pragma once

#include <array>

#include "tests/support/op_cases.h"

// What the files FAMILY_cases.cc draw their ops with.
namespace scull::testing {

// Random choices within the limits of one case.
class CaseDraw : public Draw {
 public:
  CaseDraw(const Draw& draw, CaseSize size) : Draw(draw), size_(size) {}

  DType dtype() const { return size_.dtype; }
  int64_t elements() const { return size_.elements; }
  // Switches to one of these dtypes, if the test allows others than its own.
  void Widen(std::initializer_list<DType> dtypes);

  Tensor Input(const Shape& shape, Lod lod = {}) { return Values({dtype(), shape, std::move(lod)}); }
  // From 0.5 up, for divisors, roots and probabilities.
  Tensor PositiveInput(const Shape& shape, Lod lod = {});
  Shape ShapeOfRank(int least, int most) { return Sizes(Between(least, most), elements()); }
  // The rows, depth and columns of a product.
  std::array<int64_t, 3> MatrixSizes();
  // A shape that broadcasts to this one.
  Shape Shrunk(Shape shape);

 private:
  CaseSize size_;
};

// It may leave the case's type empty.
using CaseFunction = OpCase (*)(CaseDraw&);

// Tells, at namespace scope, which function draws each op.
struct CaseRegistration {
  CaseRegistration(std::initializer_list<std::pair<const char*, CaseFunction>> functions);
};

// X alone, with a LoD.
OpCase Unary(CaseDraw& draw);
// X and the attribute axis.
OpCase AlongAnAxis(CaseDraw& draw);

}  // namespace scull::testing
