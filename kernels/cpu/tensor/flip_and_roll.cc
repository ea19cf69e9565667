#include "kernels/cpu/tensor/reordering.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void Rotate(KernelContext& ctx, const Tensor& from, Tensor& to, int direction) {
  ForEachRotatedPart(ctx, to.shape(), direction, [&](const StridedView& source, const StridedView& target) {
    CopyStrided(ctx.cpu(), from, source, to, target);
  });
}

void Roll(KernelContext& ctx) { Rotate(ctx, ctx.Input("X"), ctx.Output("Out"), 1); }

void RollGrad(KernelContext& ctx) { Rotate(ctx, ctx.Input("Out@GRAD"), ctx.Output("X@GRAD"), -1); }

SCULL_REGISTER_KERNEL(flip, Device::kCpu, ReferenceReorder<Flipped>);
SCULL_REGISTER_KERNEL(flip, Device::kCpu, Reorder<Flipped>).Priority(kTuned);
SCULL_REGISTER_KERNEL(roll, Device::kCpu, Roll);
SCULL_REGISTER_KERNEL(roll_grad, Device::kCpu, RollGrad);

}  // namespace
}  // namespace scull::cpu
