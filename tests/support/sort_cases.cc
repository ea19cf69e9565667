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

const CaseRegistration kCases{
    {"argsort", Argsort},
};

}  // namespace
}  // namespace scull::testing
