#include "framework/elements.h"
#include "kernels/portable/device.h"

namespace scull::portable {
namespace {

// Start or Stop, as the result's dtype holds it.
double ReadEnd(const KernelContext& ctx, Name slot) {
  Tensor end = Tensor::Wrap({ctx.Output("Out").dtype(), {}}, ctx.cpu().Scratch<double>(1));
  StoreNumber(ReadElement(ctx.Input(slot), 0), end.dtype(), end.bytes());
  return static_cast<double>(ReadElement(end, 0));
}

// Each half counts from its own end, so that both ends are exact.
void Linspace(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  const double start = ReadEnd(ctx, "Start");
  const double stop = ReadEnd(ctx, "Stop");
  const int64_t last = out.size() - 1;
  const double step = (stop - start) / static_cast<double>(std::max<int64_t>(last, 1));
  auto* values = Scratch<double>(ctx, out.size());
  ForEach(ctx, out.size(), 4, [=] SCULL_ON_DEVICE(int64_t i) {
    values[i] = i == 0               ? start
                : i < (last + 1) / 2 ? start + step * static_cast<double>(i)
                                     : stop - step * static_cast<double>(last - i);
  });
  Cast(ctx, Tensor::Wrap({DType::kFloat64, out.shape()}, values, nullptr, kDevice), out);
}

SCULL_REGISTER_KERNEL(linspace, kDevice, Linspace);

}  // namespace
}  // namespace scull::portable
