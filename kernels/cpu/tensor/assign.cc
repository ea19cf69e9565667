#include "kernels/cpu/cast_tensor.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void Assign(KernelContext& ctx) { CastTensor(ctx.cpu(), ctx.Input("X"), ctx.Output("Out")); }

SCULL_REGISTER_KERNEL(assign, Device::kCpu, Assign);
SCULL_REGISTER_KERNEL(share_data, Device::kCpu, Assign);
SCULL_REGISTER_KERNEL(merge_selected_rows, Device::kCpu, Assign);
SCULL_REGISTER_KERNEL(get_tensor_from_selected_rows, Device::kCpu, Assign);
SCULL_REGISTER_KERNEL(cast, Device::kCpu, Assign);

}  // namespace
}  // namespace scull::cpu
