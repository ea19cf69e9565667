#include "kernels/axis_split.h"
#include "kernels/cpu/strided_copy.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// All elements of an X of this shape, in the order of Out.
using Reordering = StridedView (*)(const OpContext& ctx, const Shape& x);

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

bool HasChannelsLast(const OpContext& ctx) { return ctx.String("data_format") == "NHWC"; }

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

StridedView Regrouped(const AxisSplit& channels, int64_t groups) {
  return StridedView({channels.outer, groups, channels.length / groups, channels.inner})
      .Permuted({0, 2, 1, 3});
}

StridedView Shuffled(const OpContext& ctx, const Shape& x) {
  return Regrouped(SplitAt(x, HasChannelsLast(ctx) ? 3 : 1), ctx.Int("groups"));
}

StridedView ShuffledNchw(const OpContext& ctx, const Shape& x) {
  return Regrouped(SplitAt(x, 1), ctx.Int("group"));
}

template <Reordering kOrder>
void ReferenceReorder(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  ReferenceCopyFromView(x, kOrder(ctx, x.shape()), ctx.Output("Out"));
}

template <Reordering kOrder>
void Reorder(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  CopyFromView(ctx.cpu(), x, kOrder(ctx, x.shape()), ctx.Output("Out"));
}

template <Reordering kOrder>
void ReorderBack(KernelContext& ctx) {
  Tensor& x_grad = ctx.Output("X@GRAD");
  CopyToView(ctx.cpu(), ctx.Input("Out@GRAD"), x_grad, kOrder(ctx, x_grad.shape()));
}

// Each axis that is shifted falls into two stretches, which swap places.
void CopyRotated(CpuContext& cpu, const Tensor& from, const StridedView& source, Tensor& to,
                 const StridedView& target, const Shape& shifts, int axis = 0) {
  while (axis < shifts.rank() && shifts[axis] == 0) ++axis;
  if (axis == shifts.rank()) return CopyStrided(cpu, from, source, to, target);
  const auto move = [&](int64_t start, int64_t destination, int64_t count) {
    CopyRotated(cpu, from, StridedView(source).Narrow(axis, start, count), to,
                StridedView(target).Narrow(axis, destination, count), shifts, axis + 1);
  };
  const int64_t rest = source[axis].size - shifts[axis];
  move(0, shifts[axis], rest);
  move(rest, 0, shifts[axis]);
}

void Rotate(KernelContext& ctx, const Tensor& from, Tensor& to, int direction) {
  const std::span<const int64_t> axes = ctx.Ints("axis");
  const std::span<const int64_t> amounts = ctx.Ints("shifts");
  const Shape shape = axes.empty() ? Shape{to.size()} : to.shape();
  Shape shifts = Shape::Filled(shape.rank(), 0);
  for (size_t entry = 0; entry < amounts.size(); ++entry) {
    const int axis = axes.empty() ? 0 : shape.ResolveAxis(axes[entry]);
    shifts[axis] = (shifts[axis] + amounts[entry] % shape[axis] * direction + shape[axis]) % shape[axis];
  }
  CopyRotated(ctx.cpu(), from, StridedView(shape), to, StridedView(shape), shifts);
}

void Roll(KernelContext& ctx) { Rotate(ctx, ctx.Input("X"), ctx.Output("Out"), 1); }

void RollGrad(KernelContext& ctx) { Rotate(ctx, ctx.Input("Out@GRAD"), ctx.Output("X@GRAD"), -1); }

SCULL_REGISTER_KERNEL(transpose2, Device::kCpu, ReferenceReorder<Transposed>);
SCULL_REGISTER_KERNEL(transpose2, Device::kCpu, Reorder<Transposed>).Priority(kTuned);
SCULL_REGISTER_KERNEL(transpose2_grad, Device::kCpu, ReorderBack<Transposed>);
SCULL_REGISTER_KERNEL(transpose, Device::kCpu, ReferenceReorder<Transposed>);
SCULL_REGISTER_KERNEL(transpose, Device::kCpu, Reorder<Transposed>).Priority(kTuned);
SCULL_REGISTER_KERNEL(transpose_grad, Device::kCpu, ReorderBack<Transposed>);
SCULL_REGISTER_KERNEL(flip, Device::kCpu, ReferenceReorder<Flipped>);
SCULL_REGISTER_KERNEL(flip, Device::kCpu, Reorder<Flipped>).Priority(kTuned);
SCULL_REGISTER_KERNEL(pixel_shuffle, Device::kCpu, Reorder<Upscaled>);
SCULL_REGISTER_KERNEL(pixel_shuffle_grad, Device::kCpu, ReorderBack<Upscaled>);
SCULL_REGISTER_KERNEL(pixel_unshuffle, Device::kCpu, Reorder<Downscaled>);
SCULL_REGISTER_KERNEL(pixel_unshuffle_grad, Device::kCpu, ReorderBack<Downscaled>);
SCULL_REGISTER_KERNEL(channel_shuffle, Device::kCpu, Reorder<Shuffled>);
SCULL_REGISTER_KERNEL(channel_shuffle_grad, Device::kCpu, ReorderBack<Shuffled>);
SCULL_REGISTER_KERNEL(shuffle_channel, Device::kCpu, Reorder<ShuffledNchw>);
SCULL_REGISTER_KERNEL(shuffle_channel_grad, Device::kCpu, ReorderBack<ShuffledNchw>);
SCULL_REGISTER_KERNEL(roll, Device::kCpu, Roll);
SCULL_REGISTER_KERNEL(roll_grad, Device::kCpu, RollGrad);

}  // namespace
}  // namespace scull::cpu
