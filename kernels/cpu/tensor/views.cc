#include "kernels/cpu/copy_tensor.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// A copy, as the input may not be aligned for a wider dtype.
void ViewDType(KernelContext& ctx) { CopyTensor(ctx.cpu(), ctx.Input("input"), ctx.Output("out")); }

SCULL_REGISTER_KERNEL(view_dtype, Device::kCpu, ViewDType);

}  // namespace
}  // namespace scull::cpu
