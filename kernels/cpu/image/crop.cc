#include "kernels/cpu/strided_copy.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

StridedView ViewOfPart(const KernelContext& ctx, const Shape& part) {
  StridedView view(ctx.Input("X").shape());
  for (int axis = 0; axis < part.rank(); ++axis) view.Narrow(axis, ctx.Ints("offsets")[axis], part[axis]);
  return view;
}

void Crop(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  CopyFromView(ctx.cpu(), ctx.Input("X"), ViewOfPart(ctx, out.shape()), out);
}

void CropGrad(KernelContext& ctx) {
  const Tensor& arriving = ctx.Input("Out@GRAD");
  CopyToView(ctx.cpu(), arriving, ctx.Output("X@GRAD"), ViewOfPart(ctx, arriving.shape()));
}

SCULL_REGISTER_KERNEL(crop_tensor, Device::kCpu, Crop);
SCULL_REGISTER_KERNEL(crop_tensor_grad, Device::kCpu, CropGrad);

}  // namespace
}  // namespace scull::cpu
