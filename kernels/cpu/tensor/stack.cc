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
  Tensor& y = ctx.Output("Y");
  const auto [rows, parts, width] = SplitBytes(y, ctx.Int("axis"));
  for (int64_t i = 0; i < parts; ++i)
    CopyRows({ctx.Inputs("X")[i]->bytes(), width}, {y.bytes() + i * width, parts * width}, rows, width);
}

void StackGrad(KernelContext& ctx) {
  const Tensor& y_grad = ctx.Input("Y@GRAD");
  const auto [rows, parts, width] = SplitBytes(y_grad, ctx.Int("axis"));
  for (int64_t i = 0; i < parts; ++i) {
    if (Tensor* grad = ctx.Outputs("X@GRAD")[i])
      CopyRows({y_grad.bytes() + i * width, parts * width}, {grad->bytes(), width}, rows, width);
  }
}

SCULL_REGISTER_KERNEL(stack, Device::kCpu, Stack);
SCULL_REGISTER_KERNEL(stack_grad, Device::kCpu, StackGrad);

}  // namespace
}  // namespace scull::cpu
