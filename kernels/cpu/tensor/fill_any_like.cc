#include "kernels/cpu/fill_tensor.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void FillAnyLike(KernelContext& ctx) { FillTensor(ctx.cpu(), ctx.Float("value"), ctx.Output("Out")); }

void FillZerosLike(KernelContext& ctx) { FillTensor(ctx.cpu(), 0, ctx.Output("Out")); }

SCULL_REGISTER_KERNEL(fill_any_like, Device::kCpu, FillAnyLike);
SCULL_REGISTER_KERNEL(fill_zeros_like, Device::kCpu, FillZerosLike);

}  // namespace
}  // namespace scull::cpu
