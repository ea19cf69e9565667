#include "kernels/wrapping.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// As in Paddle, the steps add up their rounding errors.
template <typename T>
void Range(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  const T step = *ctx.Input("Step").data<T>();
  T next = *ctx.Input("Start").data<T>();
  for (T& value : std::span(out.data<T>(), out.size())) {
    value = next;
    next = WrappingAdd(next, step);
  }
}

SCULL_REGISTER_TYPED_KERNEL(range, Device::kCpu, Range, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::cpu
