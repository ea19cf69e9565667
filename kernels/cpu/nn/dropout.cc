#include "kernels/cpu/map_elements.h"
#include "kernels/dropout_mask.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void Dropout(KernelContext& ctx) {
  const T factor = DropoutFactor<T>(ctx);
  Tensor* mask = ctx.OptionalOutput("Mask");
  if (ctx.Bool("is_test")) {
    if (mask != nullptr) std::fill_n(mask->data<uint8_t>(), mask->size(), 1);
    return MapElements<T>(ctx, [factor](T x) { return x * factor; });
  }
  const Tensor& x = ctx.Input("X");
  const T* values = x.data<T>();
  T* out = ctx.Output("Out").data<T>();
  uint8_t* stays = mask != nullptr ? mask->data<uint8_t>() : ctx.cpu().Scratch<uint8_t>(x.size());
  if (HasFixedSeed(ctx)) {
    DrawFixedMask(ctx, std::span(stays, x.size()));
  } else {
    const RandomMask random(ctx);
    ctx.cpu().ParallelFor(x.size(), GrainForBytes(sizeof(uint64_t)), [&](const Part& part) {
      for (int64_t element = part.begin; element < part.end; ++element)
        stays[element] = random.Stays(element);
    });
  }
  std::transform(values, values + x.size(), stays, out,
                 [factor](T value, uint8_t kept) { return kept ? value * factor : T{0}; });
}

template <typename T>
void DropoutGrad(KernelContext& ctx) {
  MapGradient<T>(ctx, ctx.Input("Mask").data<uint8_t>(),
                 [factor = DropoutFactor<T>(ctx), all_stay = ctx.Bool("is_test")](T grad, uint8_t kept) {
                   return kept || all_stay ? grad * factor : T{0};
                 });
}

SCULL_REGISTER_TYPED_KERNEL(dropout, Device::kCpu, Dropout, float, double).MayOverwrite("X");
SCULL_REGISTER_TYPED_KERNEL(dropout_grad, Device::kCpu, DropoutGrad, float, double);

}  // namespace
}  // namespace scull::cpu
