#include "kernels/cuda/units.h"

namespace scull::cuda {
namespace {

void FillAnyLike(KernelContext& ctx) {
  const Tensor& out = ctx.Output("Out");
  Fill(StreamOf(ctx), out, PatternOfNumber(ctx.Float("value"), out.dtype()));
}

SCULL_REGISTER_KERNEL(fill_any_like, Device::kCuda, FillAnyLike);

}  // namespace
}  // namespace scull::cuda
