#include "kernels/cpu/fused/fused_result.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/product/finish.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void Affine(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Tensor& scale = ctx.Input("Scale");
  const int64_t width = scale.size();
  const FusedResult result(ctx, x.shape());
  ctx.cpu().ParallelFor(x.size() / width, GrainForBytes(width * sizeof(float)), [&](const Part& part) {
    const int64_t offset = part.begin * width;
    Finish({x.data<float>() + offset, part.end - part.begin, width, width}, result.epilogue().At(0, offset),
           result.data() + offset, scale.data<float>());
  });
  result.Complete();
}

SCULL_REGISTER_KERNEL(private_affine, Device::kCpu, Affine).MayOverwrite("X");

}  // namespace
}  // namespace scull::cpu
