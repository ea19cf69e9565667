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

void Join(KernelContext& ctx, Name from, Name to) {
  Tensor& stacked = ctx.Output(to);
  const auto [rows, parts, width] = SplitBytes(stacked, ctx.Int("axis"));
  for (int64_t i = 0; i < parts; ++i)
    CopyRows({ctx.Inputs(from)[i]->bytes(), width}, {stacked.bytes() + i * width, parts * width}, rows,
             width);
}

void Separate(KernelContext& ctx, Name from, Name to) {
  const Tensor& stacked = ctx.Input(from);
  const auto [rows, parts, width] = SplitBytes(stacked, ctx.Int("axis"));
  for (int64_t i = 0; i < parts; ++i) {
    if (Tensor* slice = ctx.Outputs(to)[i])
      CopyRows({stacked.bytes() + i * width, parts * width}, {slice->bytes(), width}, rows, width);
  }
}

void Stack(KernelContext& ctx) { Join(ctx, "X", "Y"); }
void StackGrad(KernelContext& ctx) { Separate(ctx, "Y@GRAD", "X@GRAD"); }
void Unstack(KernelContext& ctx) { Separate(ctx, "X", "Y"); }
void UnstackGrad(KernelContext& ctx) { Join(ctx, "Y@GRAD", "X@GRAD"); }
void Unbind(KernelContext& ctx) { Separate(ctx, "X", "Out"); }

SCULL_REGISTER_KERNEL(stack, Device::kCpu, Stack);
SCULL_REGISTER_KERNEL(stack_grad, Device::kCpu, StackGrad);
SCULL_REGISTER_KERNEL(unstack, Device::kCpu, Unstack);
SCULL_REGISTER_KERNEL(unstack_grad, Device::kCpu, UnstackGrad);
SCULL_REGISTER_KERNEL(unbind, Device::kCpu, Unbind);

}  // namespace
}  // namespace scull::cpu
