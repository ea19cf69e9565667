#include "tools/cli/compare.h"

#include <cmath>

#include "framework/elements.h"

namespace scull::cli {
namespace {

bool Matches(Number got, Number want, Tolerance tolerance) {
  if (got == want || (std::isnan(got) && std::isnan(want))) return true;
  return std::isfinite(want) &&
         std::abs(got - want) <= tolerance.absolute + tolerance.relative * std::abs(want);
}

Shape PositionOf(int64_t index, Shape shape) {
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    const int64_t size = shape[axis];
    shape[axis] = index % size;
    index /= size;
  }
  return shape;
}

}  // namespace

std::string FindDifference(const Tensor& got, const Tensor& want, Tolerance tolerance) {
  if (got.dtype() != want.dtype() || got.shape() != want.shape()) {
    return Format("it is {}, but should be {}", got.type(), want.type());
  }
  if (got.lod().levels() != want.lod().levels()) {
    return Format("it has {} LoD levels (NAME.lod0 and on), but should have {}", got.lod().levels(),
                  want.lod().levels());
  }
  if (got.lod() != want.lod()) return "the offsets of its LoD differ";
  if (!IsFloat(want.dtype())) tolerance = {0, 0};
  int64_t wrong = 0;
  int64_t first = 0;
  for (int64_t index = 0; index < want.size(); ++index) {
    if (!Matches(ReadElement(got, index), ReadElement(want, index), tolerance) && wrong++ == 0) first = index;
  }
  if (wrong == 0) return "";
  return Format("{} of {} elements differ; the first, at {}, is {} but should be {}", wrong, want.size(),
                PositionOf(first, want.shape()), SpellNumber(ReadElement(got, first)),
                SpellNumber(ReadElement(want, first)));
}

}  // namespace scull::cli
