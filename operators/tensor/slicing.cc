#include "operators/tensor/slicing.h"

#include "operators/broadcasting.h"

namespace scull {

Slicing Slicing::OfSlice(const OpContext& ctx) {
  return {ctx.Ints("axes"), ctx.Ints("starts"), ctx.Ints("ends"), {}, ctx.Ints("decrease_axis"), {}};
}

Slicing Slicing::OfStridedSlice(const OpContext& ctx) {
  Slicing slicing = OfSlice(ctx);
  slicing.steps = ctx.Ints("strides");
  slicing.has_numpy_ends = ctx.Bool("numpy_ends");
  return slicing;
}

Slicing Slicing::OfSetValue(const OpContext& ctx) {
  return {ctx.Ints("axes"),  ctx.Ints("starts"),        ctx.Ints("ends"),
          ctx.Ints("steps"), ctx.Ints("decrease_axes"), ctx.Ints("none_axes")};
}

bool Slicing::Drops(int axis, const Shape& x) const {
  bool is_dropped = false;
  for (const int64_t dropped : dropped_axes) is_dropped |= x.ResolveAxis(dropped) == axis;
  return is_dropped;
}

IndexRange Slicing::RangeOf(size_t entry, const Shape& x) const {
  const int axis = x.ResolveAxis(axes[entry]);
  const int64_t size = x[axis];
  const int64_t step = steps.empty() ? 1 : steps[entry];
  SCULL_CHECK(step != 0, "the step along axis {} must not be 0", axis);
  if (size == 0) return {0, 0, 1};
  // x[i] is written as the range from i to i + 1, also if i is -1.
  if (starts[entry] == -1 && ends[entry] == 0 && Drops(axis, x)) return {size - 1, 1, 1};
  const auto resolve = [size](int64_t index) { return index < 0 ? index + size : index; };
  const int64_t start = std::clamp<int64_t>(resolve(starts[entry]), 0, step > 0 ? size : size - 1);
  const int64_t end = step < 0 && ends[entry] == -1 && !has_numpy_ends
                          ? -1
                          : std::clamp<int64_t>(resolve(ends[entry]), -1, size);
  const int64_t distance = step > 0 ? end - start : start - end;
  if (distance <= 0) return {0, 0, 1};
  const int64_t count = std::abs((distance - 1) / step) + 1;
  return {start, count, count > 1 ? step : 1};
}

Shape Slicing::ResultShape(const Shape& sliced) const {
  Shape shape;
  size_t inserted = 0;
  for (int axis = 0; axis < sliced.rank(); ++axis) {
    for (; inserted < new_axes.size() && new_axes[inserted] <= axis; ++inserted) shape.Append(1);
    if (Drops(axis, sliced)) {
      SCULL_CHECK(Agree(sliced[axis], 1), "axis {} is to be dropped, but the slice has size {} there", axis,
                  sliced[axis]);
    } else {
      shape.Append(sliced[axis]);
    }
  }
  for (; inserted < new_axes.size(); ++inserted) shape.Append(1);
  return shape;
}

ListedValues ReadAssignedValues(const OpContext& ctx) {
  const bool has_scalars = !ctx.Ints("values").empty() || !ctx.Floats("values").empty();
  return !has_scalars && DTypeFromCode(ctx.Int("dtype")) == DType::kFloat16
             ? ListedValues{.floats = ctx.Floats("fp16_values")}
             : ReadListedValues(ctx);
}

Shape AlignValue(const Shape& value, int rank) {
  if (value.rank() <= rank) return AlignRight(value, rank);
  const int extra = value.rank() - rank;
  SCULL_CHECK(Agree(value.Count(0, extra), 1), "a value of shape {} does not fit a slice of rank {}", value,
              rank);
  return value.Slice(extra, value.rank());
}

int64_t SizeOfSection(const OpContext& ctx, size_t index, int64_t total) {
  const std::span<const int64_t> sections = ctx.Ints("sections");
  if (!sections.empty() && sections[index] >= 0) return sections[index];
  if (total == kUnknownSize) return kUnknownSize;
  if (sections.empty()) return total / ctx.Int("num");
  for (const int64_t section : sections) total -= std::max<int64_t>(section, 0);
  return total;
}

}  // namespace scull
