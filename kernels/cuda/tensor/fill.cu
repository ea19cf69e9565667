#include "kernels/cuda/units.h"
#include "operators/tensor/attribute_values.h"

namespace scull::cuda {
namespace {

void FillAnyLike(KernelContext& ctx) {
  const Tensor& out = ctx.Output("Out");
  Fill(StreamOf(ctx), out, PatternOfNumber(ctx.Float("value"), out.dtype()));
}

void FillConstant(KernelContext& ctx) {
  const Tensor& out = ctx.Output("Out");
  Fill(StreamOf(ctx), out, PatternOfNumber(ReadFillValue(ctx), out.dtype()));
}

SCULL_REGISTER_KERNEL(fill_constant, Device::kCuda, FillConstant);
SCULL_REGISTER_KERNEL(fill_any_like, Device::kCuda, FillAnyLike);

}  // namespace
}  // namespace scull::cuda
