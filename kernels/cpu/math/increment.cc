#include "framework/elements.h"
#include "kernels/wrapping.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void Increment(KernelContext& ctx) {
  T step{};
  StoreNumber(ctx.Float("step"), DTypeOf<T>(), &step);
  *ctx.Output("Out").data<T>() = WrappingAdd(*ctx.Input("X").data<T>(), step);
}

SCULL_REGISTER_TYPED_KERNEL(increment, Device::kCpu, Increment, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::cpu
