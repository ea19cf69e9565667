#include "kernels/cpu/copy_tensor.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void Assign(KernelContext& ctx) { CopyTensor(ctx.cpu(), ctx.Input("X"), ctx.Output("Out")); }

SCULL_REGISTER_KERNEL(assign, Device::kCpu, Assign);
SCULL_REGISTER_KERNEL(share_data, Device::kCpu, Assign);

}  // namespace
}  // namespace scull::cpu
