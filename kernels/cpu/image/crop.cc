#include "kernels/cpu/strided_copy.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void Crop(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  Tensor& out = ctx.Output("Out");
  StridedView part(x.shape());
  for (int axis = 0; axis < x.rank(); ++axis) part.Narrow(axis, ctx.Ints("offsets")[axis], out.shape()[axis]);
  CopyFromView(ctx.cpu(), x, part, out);
}

SCULL_REGISTER_KERNEL(crop_tensor, Device::kCpu, Crop);

}  // namespace
}  // namespace scull::cpu
