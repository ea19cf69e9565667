#pragma once

#include "kernels/cpu/fused/tile_range.h"
#include "kernels/cpu/fused/tiles.h"

// A tile of 16x16 inputs goes to 8x16 complex points. Down the tile, the frequencies are the odd multiples of
// pi / 16, which come in conjugate pairs without exception, so that half of them suffice. Planes hold a
// point's real part, and then its imaginary part.
namespace scull::cpu::fourier {

inline constexpr int kSide = 16;
inline constexpr int kRows = kSide / 2;
inline constexpr int kPlanes = 2 * kRows * kSide;

// For `count` channels from `first` on.
void TransformInput(const float* const* pixels, int64_t first, int64_t count, Planes to);

struct Taps {
  const float* first;
  int64_t stride;  // From one tap to the next.
  int64_t height;
  int64_t width;
};

// Takes `count` adjacent weights of each tap to the points of one row. Each point gets three runs of that
// length: the imaginary parts, the real parts, and the imaginary parts negated.
void TransformWeights(const Taps& taps, int64_t count, int row, Planes to);

// The window is `height` by `width`.
void TransformOutput(Planes from, int64_t height, int64_t width, const OutputTile& tile);

}  // namespace scull::cpu::fourier
