#include "framework/elements.h"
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

// Each half counts from its own end, so that both ends are exact.
void Linspace(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  const auto read_as_result = [&](Name slot) {
    StoreNumber(ReadElement(ctx.Input(slot), 0), out.dtype(), out.bytes());
    return static_cast<double>(ReadElement(out, 0));
  };
  const double stop = read_as_result("Stop");
  const double start = read_as_result("Start");
  const int64_t last = out.size() - 1;
  for (int64_t i = 1; i <= last; ++i) {
    const double step = (stop - start) / static_cast<double>(last);
    const double value = i < out.size() / 2 ? start + step * static_cast<double>(i)
                                            : stop - step * static_cast<double>(last - i);
    StoreNumber(value, out.dtype(), out.bytes() + i * SizeOf(out.dtype()));
  }
}

SCULL_REGISTER_TYPED_KERNEL(range, Device::kCpu, Range, float, double, int32_t, int64_t);
SCULL_REGISTER_KERNEL(linspace, Device::kCpu, Linspace);

}  // namespace
}  // namespace scull::cpu
