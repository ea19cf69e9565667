#include "kernels/dropout_mask.h"

#include <random>

namespace scull {

bool HasFixedSeed(const OpContext& ctx) {
  return (ctx.OptionalInput("Seed") != nullptr || ctx.Bool("fix_seed")) && ctx.Int("seed") != 0;
}

void DrawFixedMask(const OpContext& ctx, std::span<uint8_t> stays) {
  std::mt19937_64 generator(ctx.Int("seed"));
  std::uniform_real_distribution<float> uniform;
  const auto probability = static_cast<float>(ctx.Float("dropout_prob"));
  for (uint8_t& element : stays) element = uniform(generator) >= probability;
}

}  // namespace scull
