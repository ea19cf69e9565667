#include "kernels/axis_split.h"
#include "kernels/cpu/simd/copies.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// With `inner` counted in bytes.
AxisSplit SplitBytes(const Tensor& stacked, int64_t axis) {
  AxisSplit split = SplitAt(stacked.shape(), axis);
  split.inner *= static_cast<int64_t>(SizeOf(stacked.dtype()));
  return split;
}

void Stack(KernelContext& ctx) {
  Tensor& stacked = ctx.Output("Y");
  const auto [rows, parts, width] = SplitBytes(stacked, ctx.Int("axis"));
  for (int64_t i = 0; i < parts; ++i)
    CopyRows({ctx.Inputs("X")[i]->bytes(), width}, {stacked.bytes() + i * width, parts * width}, rows, width);
}

void Separate(KernelContext& ctx, Name from, Name to) {
  const Tensor& stacked = ctx.Input(from);
  const auto [rows, parts, width] = SplitBytes(stacked, ctx.Int("axis"));
  for (int64_t i = 0; i < parts; ++i) {
    if (Tensor* slice = ctx.Outputs(to)[i])
      CopyRows({stacked.bytes() + i * width, parts * width}, {slice->bytes(), width}, rows, width);
  }
}

void StackGrad(KernelContext& ctx) { Separate(ctx, "Y@GRAD", "X@GRAD"); }
void Unstack(KernelContext& ctx) { Separate(ctx, "X", "Y"); }
void Unbind(KernelContext& ctx) { Separate(ctx, "X", "Out"); }

SCULL_REGISTER_KERNEL(stack, Device::kCpu, Stack);
SCULL_REGISTER_KERNEL(stack_grad, Device::kCpu, StackGrad);
SCULL_REGISTER_KERNEL(unstack, Device::kCpu, Unstack);
SCULL_REGISTER_KERNEL(unbind, Device::kCpu, Unbind);

}  // namespace
}  // namespace scull::cpu
