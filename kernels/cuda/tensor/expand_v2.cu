#include "kernels/cuda/broadcast.h"
#include "kernels/cuda/reduction.h"
#include "operators/broadcasting.h"

namespace scull::cuda {
namespace {

void ExpandV2(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Shape& shape = ctx.Output("Out").shape();
  Expand(StreamOf(ctx), In<std::byte>(ctx, "X"), AlignRight(x.shape(), shape.rank()),
         static_cast<int64_t>(SizeOf(x.dtype())), shape, Out<std::byte>(ctx, "Out"));
}

template <typename T>
void ExpandV2Grad(KernelContext& ctx) {
  const Shape& shape = ctx.Input("Out@GRAD").shape();
  SumToShape(StreamOf(ctx), In<T>(ctx, "Out@GRAD"), shape, AlignRight(ctx.Input("X").shape(), shape.rank()),
             Out<T>(ctx, "X@GRAD"));
}

SCULL_REGISTER_KERNEL(expand_v2, Device::kCuda, ExpandV2);
SCULL_REGISTER_TYPED_KERNEL(expand_v2_grad, Device::kCuda, ExpandV2Grad, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::cuda
