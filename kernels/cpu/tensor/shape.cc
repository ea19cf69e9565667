#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void Sizes(KernelContext& ctx) {
  int32_t* sizes = ctx.Output("Out").data<int32_t>();
  for (const int64_t size : ctx.Input("Input").shape()) *sizes++ = static_cast<int32_t>(size);
}

void Size(KernelContext& ctx) { *ctx.Output("Out").data<int64_t>() = ctx.Input("Input").shape().Count(); }

SCULL_REGISTER_KERNEL(shape, Device::kCpu, Sizes);
SCULL_REGISTER_KERNEL(size, Device::kCpu, Size);

}  // namespace
}  // namespace scull::cpu
