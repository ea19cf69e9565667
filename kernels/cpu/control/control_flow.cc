#include "kernels/cpu/copy_tensor.h"
#include "kernels/cpu/integers.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

int64_t ReadMask(const KernelContext& ctx) { return Integers(ctx.Input("Mask"))[0]; }

void SelectInput(KernelContext& ctx) {
  CopyTensor(ctx.cpu(), *ctx.Inputs("X")[ReadMask(ctx)], ctx.Output("Out"));
}

void SelectOutput(KernelContext& ctx) {
  if (Tensor* chosen = ctx.Outputs("Out")[ReadMask(ctx)]) CopyTensor(ctx.cpu(), ctx.Input("X"), *chosen);
}

SCULL_REGISTER_KERNEL(select_input, Device::kCpu, SelectInput);
SCULL_REGISTER_KERNEL(select_output, Device::kCpu, SelectOutput);

}  // namespace
}  // namespace scull::cpu
