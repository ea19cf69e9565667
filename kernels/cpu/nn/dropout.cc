#include <random>

#include "kernels/cpu/map_elements.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// What the elements that stay are multiplied by.
template <typename T>
T Factor(const KernelContext& ctx) {
  const float kept = 1 - static_cast<float>(ctx.Float("dropout_prob"));
  const bool upscales = ctx.String("dropout_implementation") == "upscale_in_train";
  if (ctx.Bool("is_test")) return upscales ? 1 : kept;
  return upscales && kept > 0 ? 1 / static_cast<T>(kept) : 1;
}

uint64_t Seed(KernelContext& ctx) {
  const bool is_fixed = ctx.OptionalInput("Seed") != nullptr || ctx.Bool("fix_seed");
  return is_fixed && ctx.Int("seed") != 0 ? ctx.Int("seed") : ctx.NextSeed();
}

template <typename T>
void Dropout(KernelContext& ctx) {
  const T factor = Factor<T>(ctx);
  Tensor* mask = ctx.OptionalOutput("Mask");
  if (ctx.Bool("is_test")) {
    if (mask != nullptr) std::fill_n(mask->data<uint8_t>(), mask->size(), 1);
    return MapElements<T>(ctx, [factor](T x) { return x * factor; });
  }
  const Tensor& x = ctx.Input("X");
  const T* values = x.data<T>();
  T* out = ctx.Output("Out").data<T>();
  uint8_t* stays = mask != nullptr ? mask->data<uint8_t>() : ctx.cpu().Scratch<uint8_t>(x.size());
  // Paddle's generator, so that a fixed seed gives its mask.
  std::mt19937_64 generator(Seed(ctx));
  std::uniform_real_distribution<float> uniform;
  const auto probability = static_cast<float>(ctx.Float("dropout_prob"));
  std::generate_n(stays, x.size(), [&] { return uniform(generator) >= probability; });
  std::transform(values, values + x.size(), stays, out,
                 [factor](T value, uint8_t kept) { return kept ? value * factor : T{0}; });
}

template <typename T>
void DropoutGrad(KernelContext& ctx) {
  MapGradient<T>(ctx, ctx.Input("Mask").data<uint8_t>(),
                 [factor = Factor<T>(ctx), all_stay = ctx.Bool("is_test")](T grad, uint8_t kept) {
                   return kept || all_stay ? grad * factor : T{0};
                 });
}

SCULL_REGISTER_TYPED_KERNEL(dropout, Device::kCpu, Dropout, float, double);
SCULL_REGISTER_TYPED_KERNEL(dropout_grad, Device::kCpu, DropoutGrad, float, double);

}  // namespace
}  // namespace scull::cpu
