#include "kernels/cuda/map_elements.h"
#include "kernels/cuda/units.h"
#include "kernels/dropout_mask.h"

namespace scull::cuda {
namespace {

template <typename T>
void Dropout(KernelContext& ctx) {
  const T factor = DropoutFactor<T>(ctx);
  const int64_t size = ctx.Input("X").size();
  if (ctx.Bool("is_test")) {
    if (const Tensor* mask = ctx.OptionalOutput("Mask"))
      Fill(StreamOf(ctx), *mask, PatternOfNumber(1, DType::kUInt8));
    return MapElements<T>(ctx, [=] __device__(T x) { return x * factor; });
  }
  const uint8_t* fixed = nullptr;
  if (HasFixedSeed(ctx)) {
    const std::span on_host(ctx.cpu().Scratch<uint8_t>(size), size);
    DrawFixedMask(ctx, on_host);
    fixed = ctx.cuda().Upload<uint8_t>(on_host);
  }
  const RandomMask random(ctx);
  const T* x = In<T>(ctx, "X");
  T* out = Out<T>(ctx, "Out");
  auto* mask = Out<uint8_t>(ctx, "Mask");
  ForEach(StreamOf(ctx), size, [=] __device__(int64_t i) {
    const bool stays = fixed != nullptr ? fixed[i] != 0 : random.Stays(i);
    out[i] = stays ? x[i] * factor : 0;
    if (mask != nullptr) mask[i] = stays;
  });
}

template <typename T>
void DropoutGrad(KernelContext& ctx) {
  const T factor = DropoutFactor<T>(ctx);
  const bool all_stay = ctx.Bool("is_test");
  MapGradient<T>(ctx, In<uint8_t>(ctx, "Mask"),
                 [=] __device__(T grad, uint8_t stays) { return stays || all_stay ? grad * factor : T{0}; });
}

SCULL_REGISTER_TYPED_KERNEL(dropout, Device::kCuda, Dropout, float, double);
SCULL_REGISTER_TYPED_KERNEL(dropout_grad, Device::kCuda, DropoutGrad, float, double);

}  // namespace
}  // namespace scull::cuda
