#include "kernels/portable/device.h"
#include "kernels/portable/sequence/steps_of_rows.h"

namespace scull::portable {
namespace {

template <typename T>
void SequenceEnumerate(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const RowStep* steps = Upload(ctx, ListRowSteps(ctx, x, &x.lod()[0]));
  const int64_t window = ctx.Int("win_size");
  const auto padding = static_cast<T>(ctx.Int("pad_value"));
  const T* tokens = x.data<T>();
  T* out = ctx.Output("Out").data<T>();
  ForEach(ctx, x.shape()[0], 8 * window, [=] SCULL_ON_DEVICE(int64_t row) {
    for (int64_t i = 0; i < window; ++i)
      out[row * window + i] = i < steps[row].left ? tokens[row + i] : padding;
  });
}

SCULL_REGISTER_TYPED_KERNEL(sequence_enumerate, kDevice, SequenceEnumerate, int32_t, int64_t);

}  // namespace
}  // namespace scull::portable
