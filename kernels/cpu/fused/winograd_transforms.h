#pragma once

#include "kernels/cpu/fused/tile_range.h"
#include "kernels/cpu/fused/tiles.h"

// Winograd's F(4x4, 3x3). A tile of 6x6 inputs and a filter are each taken to 36 points, where the
// convolution is a product, and 4x4 outputs come back from there.
namespace scull::cpu::winograd {

inline constexpr int kOutputSide = 4;
inline constexpr int kSide = 6;
inline constexpr int kPoints = kSide * kSide;

// Returns true if the tile is surely in range, which costs little to see on the way.
bool TransformInput(const InputTile& tile, Planes to);

// Takes `count` adjacent weights of each of nine taps to the six points of one row.
void TransformWeights(const float* first_tap, int64_t tap_stride, int64_t count, int point_row, Planes to);

void TransformOutput(Planes from, const OutputTile& tile);

// For the gradient of the weights, the last two run backward. The first reads the tile. The second adds
// `count` sums at each point to as many of each tap's weights. Both take whole vectors.
void TransformOutputGrad(const OutputTile& tile, Planes to);
void AddWeightGrads(Planes from, int64_t count, Planes taps);

}  // namespace scull::cpu::winograd
