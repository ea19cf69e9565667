#include "kernels/views.h"

#include "kernels/axis_split.h"
#include "operators/broadcasting.h"
#include "operators/tensor/diagonal_shape.h"

namespace scull {
namespace {

bool HasChannelsLast(const OpContext& ctx) { return ctx.String("data_format") == "NHWC"; }

}  // namespace

StridedView Transposed(const OpContext& ctx, const Shape& x) {
  return StridedView(x).Permuted(Shape(ctx.Ints("axis")));
}

StridedView Flipped(const OpContext& ctx, const Shape& x) {
  StridedView view(x);
  for (const int64_t listed : ctx.Ints("axis")) {
    const int axis = x.ResolveAxis(listed);
    if (view[axis].stride > 0) view.Narrow(axis, x[axis] - 1, x[axis], -1);
  }
  return view;
}

StridedView Upscaled(const OpContext& ctx, const Shape& x) {
  const int64_t side = ctx.Int("upscale_factor");
  const Shape parts = HasChannelsLast(ctx) ? Shape{x[0], x[1], x[2], x[3] / side / side, side, side}
                                           : Shape{x[0], x[1] / side / side, side, side, x[2], x[3]};
  return StridedView(parts).Permuted({0, 1, 4, 2, 5, 3});
}

StridedView Downscaled(const OpContext& ctx, const Shape& x) {
  const int64_t side = ctx.Int("downscale_factor");
  const Shape parts = HasChannelsLast(ctx) ? Shape{x[0], x[1] / side, side, x[2] / side, side, x[3]}
                                           : Shape{x[0], x[1], x[2] / side, side, x[3] / side, side};
  return StridedView(parts).Permuted({0, 1, 3, 5, 2, 4});
}

StridedView Shuffled(const OpContext& ctx, const Shape& x) {
  const AxisSplit channels = SplitAt(x, HasChannelsLast(ctx) ? 3 : 1);
  const int64_t groups = ctx.Int("groups");
  return StridedView({channels.outer, groups, channels.length / groups, channels.inner})
      .Permuted({0, 2, 1, 3});
}

StridedView Tiled(const Shape& x, const Shape& out) {
  const StridedView own(AlignRight(x, out.rank()));
  StridedView view;
  for (int axis = 0; axis < out.rank(); ++axis)
    view.Append({out[axis] / own[axis].size, 0}).Append(own[axis]);
  return view;
}

StridedView AlongOneAxis(const Shape& shape, int axis) {
  StridedView view;
  for (const int64_t size : shape) view.Append({size, view.rank() == axis ? 1 : 0});
  return view;
}

StridedView RepeatedValue(const Shape& value, const Shape& part) {
  const StridedView own(AlignValue(value, part.rank()));
  StridedView repeated;
  for (int axis = 0; axis < part.rank(); ++axis) {
    SCULL_CHECK(own[axis].size == 1 || own[axis].size == part[axis],
                "a value of shape {} does not broadcast to the indexed part, of shape {}", value, part);
    repeated.Append({part[axis], own[axis].size == 1 ? 0 : own[axis].stride});
  }
  return repeated;
}

StridedView Corner(const Shape& whole, const Shape& part) {
  StridedView corner(whole);
  for (int axis = 0; axis < part.rank(); ++axis) corner.Narrow(axis, 0, part[axis]);
  return corner;
}

StridedView Cropped(const OpContext& ctx, const Shape& part) {
  StridedView view(ctx.Input("X").shape());
  for (int axis = 0; axis < part.rank(); ++axis) view.Narrow(axis, ctx.Ints("offsets")[axis], part[axis]);
  return view;
}

StridedView ViewDiagonals(const OpContext& ctx, const Shape& whole, int64_t first_axis, int64_t second_axis) {
  const Diagonal diagonal(whole, ctx.Int("offset"), first_axis, second_axis);
  const StridedView all(whole);
  const int64_t down = all[diagonal.row_axis].stride;
  const int64_t across = all[diagonal.column_axis].stride;
  StridedView view;
  view.Append({1, 1}).Narrow(0, diagonal.first_row * down + diagonal.first_column * across, 1);
  for (int axis = 0; axis < whole.rank(); ++axis) {
    if (axis != diagonal.row_axis && axis != diagonal.column_axis) view.Append(all[axis]);
  }
  return view.Append({diagonal.shape.back(), down + across});
}

FilledDiagonal::FilledDiagonal(const OpContext& ctx, const Shape& shape)
    : columns(shape.back()), offset(std::clamp(ctx.Int("offset"), -columns, columns)) {
  for (int axis = 0; axis < shape.rank(); ++axis) step += shape.Count(axis + 1, shape.rank());
  const int64_t rows = ctx.Bool("wrap") ? shape[0] : std::min(shape[0], columns);
  count = (rows * shape.Count(1, shape.rank()) + step - 1) / step;
}

StridedView ViewOf(const Slicing& slicing, const Shape& x) {
  StridedView view(x);
  for (size_t entry = 0; entry < slicing.axes.size(); ++entry) {
    const IndexRange range = slicing.RangeOf(entry, x);
    view.Narrow(x.ResolveAxis(slicing.axes[entry]), range.start, range.count, range.step);
  }
  return view;
}

AssignedPart::AssignedPart(const OpContext& ctx, const Shape& x) : view(ViewOf(Slicing::OfSetValue(ctx), x)) {
  for (int axis = 0; axis < x.rank(); ++axis) shape.Append(view[axis].size);
  shape = Slicing::OfSetValue(ctx).ResultShape(shape);
}

StridedView AssignedPart::Broadcast(const Shape& value) const {
  const StridedView own(AlignValue(value, shape.rank()));
  StridedView source;
  for (int axis = 0; axis < shape.rank(); ++axis)
    source.Append({shape[axis], own[axis].size == 1 ? 0 : own[axis].stride});
  return source;
}

Rotation::Rotation(const OpContext& ctx, const Shape& x, int direction)
    : shape(ctx.Ints("axis").empty() ? Shape{x.Count()} : x), shifts(Shape::Filled(shape.rank(), 0)) {
  const std::span<const int64_t> axes = ctx.Ints("axis");
  const std::span<const int64_t> amounts = ctx.Ints("shifts");
  for (size_t entry = 0; entry < amounts.size(); ++entry) {
    const int axis = axes.empty() ? 0 : shape.ResolveAxis(axes[entry]);
    shifts[axis] = (shifts[axis] + amounts[entry] % shape[axis] * direction + shape[axis]) % shape[axis];
  }
}

}  // namespace scull
