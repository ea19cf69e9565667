#include "kernels/cuda/broadcast.h"

#include "kernels/cuda/units.h"

namespace scull::cuda {
namespace {

template <typename Unit>
void CopyUnits(Stream& stream, const Unit* source, const Shape& from, const Shape& to, Unit* result) {
  const BroadcastIndex source_of(to, from);
  Tabulate(stream, to.Count(), result, [=] __device__(int64_t i) { return source[source_of(i)]; });
}

template <typename Unit>
void RepeatElements(Stream& stream, const std::byte* source, const Shape& from, int64_t element_size,
                    const Shape& to, Unit* result) {
  const BroadcastIndex source_of(to, from);
  Tabulate(stream, to.Count(), result, [=] __device__(int64_t i) {
    return UnitOf<Unit>(PatternOf(source + source_of(i) * element_size, element_size));
  });
}

}  // namespace

void Expand(Stream& stream, const std::byte* source, const Shape& from, int64_t element_size, const Shape& to,
            std::byte* result) {
  // The last axes make rows, which either repeat one element or copy a row of the source.
  int axis = to.rank();
  while (axis > 0 && from[axis - 1] == 1) --axis;
  const bool repeats = element_size <= 8 && to.Count(axis, to.rank()) > 1;
  if (!repeats) {
    for (axis = to.rank(); axis > 0 && from[axis - 1] == to[axis - 1];) --axis;
  }
  const int64_t row_bytes = to.Count(axis, to.rank()) * element_size;
  WithWidestUnit(row_bytes | AddressOf(result) | (repeats ? 0 : AddressOf(source)), [&]<typename Unit>(Unit) {
    const int64_t width = row_bytes / sizeof(Unit);
    const Shape rows = to.Slice(0, axis).Append(width);
    auto* units = reinterpret_cast<Unit*>(result);
    if (repeats)
      return RepeatElements(stream, source, from.Slice(0, axis).Append(1), element_size, rows, units);
    CopyUnits(stream, reinterpret_cast<const Unit*>(source), from.Slice(0, axis).Append(width), rows, units);
  });
}

}  // namespace scull::cuda
