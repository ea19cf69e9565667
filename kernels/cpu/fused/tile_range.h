#pragma once

#include <cstdint>
#include <limits>

#include "scull/cpu_context.h"

// A fast convolution spreads the rounding error of a tile's largest input, or its NaN, over all of the tile's
// outputs. So it serves only tiles whose windows are of a like size. Size is measured as energy: the sum of
// the squared inputs, each times its channel's gain.
namespace scull::cpu {

struct InputTile {
  const float* const* pixels;  // Row by row.
  int64_t channels;
  const float* gains;
};

// For each input channel of `weights` [outputs, inputs, taps], the sum of its squared weights. `scale` is
// null, or a factor for each output. The result lies in scratch memory.
const float* MeasureGains(CpuContext& cpu, const float* weights, int64_t outputs, int64_t inputs,
                          int64_t taps, const float* scale);

// The windows of a tile's first `rows` and `columns` of outputs.
struct TileWindows {
  int64_t rows;
  int64_t columns;
  int64_t height;
  int64_t width;
};

// An even tile of Winograd's has 4 times a window's energy. At this limit, its error is about 1e-4 of the
// window's outputs. False for NaN.
inline bool IsInRange(float tile_energy, float window_energy) {
  constexpr float kMostRatio = 1024;
  return tile_energy <= kMostRatio * window_energy && tile_energy <= std::numeric_limits<float>::max();
}

// `share` is how much of the tile's energy counts against each window. The side is at most 16.
bool AreWindowsInRange(const InputTile& tile, int64_t side, const TileWindows& windows, float share);

}  // namespace scull::cpu
