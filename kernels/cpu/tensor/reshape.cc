#include "kernels/cpu/copy_tensor.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void Reshape(KernelContext& ctx) { CopyTensor(ctx.cpu(), ctx.Input("X"), ctx.Output("Out")); }

void ReshapeGrad(KernelContext& ctx) { CopyTensor(ctx.cpu(), ctx.Input("Out@GRAD"), ctx.Output("X@GRAD")); }

SCULL_REGISTER_KERNEL(flatten_contiguous_range, Device::kCpu, Reshape);
SCULL_REGISTER_KERNEL(reshape2, Device::kCpu, Reshape);
SCULL_REGISTER_KERNEL(reshape2_grad, Device::kCpu, ReshapeGrad);
SCULL_REGISTER_KERNEL(squeeze2, Device::kCpu, Reshape);
SCULL_REGISTER_KERNEL(unsqueeze2, Device::kCpu, Reshape);
SCULL_REGISTER_KERNEL(flatten2, Device::kCpu, Reshape);
SCULL_REGISTER_KERNEL(reshape_grad, Device::kCpu, ReshapeGrad);

}  // namespace
}  // namespace scull::cpu
