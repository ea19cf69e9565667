#pragma once

#include <span>

#include "framework/split_mix.h"
#include "scull/op_context.h"

namespace scull {

// What the elements that stay are multiplied by.
template <typename T>
T DropoutFactor(const OpContext& ctx) {
  const float kept = 1 - static_cast<float>(ctx.Float("dropout_prob"));
  const bool upscales = ctx.String("dropout_implementation") == "upscale_in_train";
  if (ctx.Bool("is_test")) return upscales ? 1 : kept;
  return upscales && kept > 0 ? 1 / static_cast<T>(kept) : 1;
}

bool HasFixedSeed(const OpContext& ctx);
// The mask that Paddle's CPU kernel draws from that seed.
void DrawFixedMask(const OpContext& ctx, std::span<uint8_t> stays);

// A mask whose elements can be drawn in any order, so that every device and thread count gives the same.
class RandomMask {
 public:
  explicit RandomMask(KernelContext& ctx) : RandomMask(ctx, ctx.NextSeed()) {}
  RandomMask(const OpContext& ctx, uint64_t seed)
      : seed_(seed), threshold_(static_cast<uint64_t>(ctx.Float("dropout_prob") * 0x1p32)) {}

  constexpr bool Stays(int64_t element) const { return SplitMix(seed_, element) >> 32 >= threshold_; }

 private:
  uint64_t seed_;
  uint64_t threshold_;
};

}  // namespace scull
