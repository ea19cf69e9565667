#include "kernels/cpu/tensor/reordering.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

StridedView Flipped(const OpContext& ctx, const Shape& x) {
  StridedView view(x);
  for (const int64_t listed : ctx.Ints("axis")) {
    const int axis = x.ResolveAxis(listed);
    if (view[axis].stride > 0) view.Narrow(axis, x[axis] - 1, x[axis], -1);
  }
  return view;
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

SCULL_REGISTER_KERNEL(flip, Device::kCpu, ReferenceReorder<Flipped>);
SCULL_REGISTER_KERNEL(flip, Device::kCpu, Reorder<Flipped>).Priority(kTuned);
SCULL_REGISTER_KERNEL(roll, Device::kCpu, Roll);
SCULL_REGISTER_KERNEL(roll_grad, Device::kCpu, RollGrad);

}  // namespace
}  // namespace scull::cpu
