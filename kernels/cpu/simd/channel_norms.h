#pragma once

#include "kernels/cpu/simd/sums.h"

// The loops of batch_norm and its gradient, over rows of channels. All blocks are laid out like `x`.
namespace scull::cpu {

// For each channel, the sums of f and of f * (x - centre). Without `factors`, f is x - centre.
void SumMoments(const RowBlock<float>& x, const float* centre, const float* factors, float* sums,
                float* products);

// A value for each channel.
struct ChannelMap {
  const float* centre;
  const float* gain;
  const float* shift;
  const float* other_gain = nullptr;
};

// out = (x - centre) * gain + shift, plus other * other_gain if there is one. `out` may be `x` or `other`.
void MapChannels(const RowBlock<float>& x, const ChannelMap& map, const float* other, float* out);

}  // namespace scull::cpu
