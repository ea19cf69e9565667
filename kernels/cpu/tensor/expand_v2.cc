#include <cstring>

#include "kernels/cpu/broadcast_copy.h"
#include "kernels/cpu/broadcast_loop.h"
#include "kernels/cpu/reduction.h"
#include "operators/broadcasting.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void ReferenceExpand(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  Tensor& out = ctx.Output("Out");
  const Shape source = AlignRight(x.shape(), out.rank());
  const size_t size = SizeOf(x.dtype());
  for (int64_t element = 0; element < out.size(); ++element) {
    std::memcpy(out.bytes() + element * size, x.bytes() + SourceOf(element, out.shape(), source) * size,
                size);
  }
}

void Expand(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  Tensor& out = ctx.Output("Out");
  BroadcastCopy(ctx.cpu(), x.bytes(), AlignRight(x.shape(), out.rank()), out);
}

void SumBack(KernelContext& ctx, SumToShapeFunction sum_to_shape) {
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  Tensor& x_grad = ctx.Output("X@GRAD");
  sum_to_shape(ctx.cpu(), out_grad, AlignRight(x_grad.shape(), out_grad.rank()), x_grad);
}

template <typename T>
void ReferenceExpandGrad(KernelContext& ctx) {
  SumBack(ctx, ReferenceSumToShape<T>);
}

template <typename T>
void ExpandGrad(KernelContext& ctx) {
  SumBack(ctx, SumToShape<T>);
}

SCULL_REGISTER_KERNEL(expand_v2, Device::kCpu, ReferenceExpand);
SCULL_REGISTER_KERNEL(expand_v2, Device::kCpu, Expand).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(expand_v2_grad, Device::kCpu, ReferenceExpandGrad, float, double, int32_t,
                            int64_t);
SCULL_REGISTER_TYPED_KERNEL(expand_v2_grad, Device::kCpu, ExpandGrad, float, double, int32_t, int64_t)
    .Priority(kTuned);

}  // namespace
}  // namespace scull::cpu
