#include <cmath>

#include "kernels/portable/device.h"

namespace scull::portable {
namespace {

template <typename T>
T* OutputOrScratch(const KernelContext& ctx, Name slot, int64_t size) {
  T* output = DataOrNull<T>(ctx.OptionalOutput(slot));
  return output != nullptr ? output : Scratch<T>(ctx, size);
}

// A slot that starts with 0 was not shown, and stays empty.
template <typename T>
void ClearUnshownSlots(const KernelContext& ctx, const T* x, int64_t width, T* y) {
  ForEach(ctx, ctx.Input("X").size() / width, width, [=] SCULL_ON_DEVICE(int64_t slot) {
    if (!(std::abs(x[slot * width]) < 1e-7F)) return;
    for (int64_t i = 0; i < width; ++i) y[slot * width + i] = 0;
  });
}

template <typename T>
void DataNorm(KernelContext& ctx) {
  const int64_t columns = ctx.Input("X").shape()[1];
  T* means = OutputOrScratch<T>(ctx, "Means", columns);
  T* scales = OutputOrScratch<T>(ctx, "Scales", columns);
  const T* sizes = ctx.Input("BatchSize").data<T>();
  const T* sums = ctx.Input("BatchSum").data<T>();
  const T* square_sums = ctx.Input("BatchSquareSum").data<T>();
  ForEach(ctx, columns, 8, [=] SCULL_ON_DEVICE(int64_t c) {
    means[c] = sums[c] / sizes[c];
    scales[c] = std::sqrt(sizes[c] / square_sums[c]);
  });
  for (const Name slot : {Name("BatchSize"), Name("BatchSum"), Name("BatchSquareSum")}) {
    if (Tensor* unchanged = ctx.OptionalOutput(slot)) Copy(ctx, ctx.Input(slot), *unchanged);
  }

  const bool shifts = ctx.Bool("enable_scale_and_shift");
  const T* gain = DataOrNull<T>(shifts ? &ctx.Input("scale_w") : nullptr);
  const T* bias = DataOrNull<T>(shifts ? &ctx.Input("bias") : nullptr);
  const T* x = ctx.Input("X").data<T>();
  T* y = ctx.Output("Y").data<T>();
  ForEachTeam(ctx, ctx.Input("X").shape()[0], columns, 8, [=] SCULL_ON_DEVICE(const Team& team, int64_t row) {
    team.ForEach(columns, [&](int64_t c) {
      const T normalized = (x[row * columns + c] - means[c]) * scales[c];
      y[row * columns + c] = shifts ? normalized * gain[c] + bias[c] : normalized;
    });
  });
  if (ctx.Int("slot_dim") > 0) ClearUnshownSlots(ctx, x, ctx.Int("slot_dim"), y);
}

SCULL_REGISTER_TYPED_KERNEL(data_norm, kDevice, DataNorm, float, double);

}  // namespace
}  // namespace scull::portable
