#include "kernels/cpu/tensor/picking.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

PickedRows Repeated(KernelContext& ctx, const Shape& x) {
  const AxisSplit whole = SplitAt(x, ctx.Int("dim"));
  const Tensor* repeats = ctx.OptionalInput("RepeatsTensor");
  const int64_t fixed = ctx.Int("Repeats");
  const auto count_of = [&](int64_t slice) {
    return repeats == nullptr ? fixed : Integers(*repeats)[repeats->size() == 1 ? 0 : slice];
  };
  int64_t total = 0;
  for (int64_t slice = 0; slice < whole.length; ++slice) total += count_of(slice);
  const std::span rows = ScratchRows(ctx.cpu(), total);
  int64_t* next = rows.data();
  for (int64_t slice = 0; slice < whole.length; ++slice) next = std::fill_n(next, count_of(slice), slice);
  return {whole, rows};
}

SCULL_REGISTER_KERNEL(repeat_interleave, Device::kCpu, Take<Repeated>);
SCULL_REGISTER_TYPED_KERNEL(repeat_interleave_grad, Device::kCpu, TakeGrad<Repeated>::Of, float, double);

}  // namespace
}  // namespace scull::cpu
