#include "kernels/cpu/fused/tile_range.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/cpu/flushed_denormals.h"
#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/fused/tile_range.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

void MeasurePixels(const InputTile& tile, int64_t count, float* energies) {
  for (int64_t pixel = 0; pixel < count; ++pixel) {
    Vector<float> energy = Splat(0.0F);
    ForEachVector<float>(tile.channels, [&](auto at) SCULL_INLINED {
      PrefetchAhead(tile.pixels[std::min(pixel + 8, count - 1)] + at.offset, 0);
      const Vector<float> value = at.Load(tile.pixels[pixel]);
      energy = hn::MulAdd(hn::Mul(value, value), at.Load(tile.gains), energy);
    });
    energies[pixel] = hn::GetLane(hn::SumOfLanes(Tag<float>(), energy));
  }
}

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

const float* MeasureGains(CpuContext& cpu, const float* weights, int64_t outputs, int64_t inputs,
                          int64_t taps, const float* scale) {
  const FlushedDenormals flushed;
  auto* of_taps = cpu.Scratch<float>(inputs * taps);
  std::fill_n(of_taps, inputs * taps, 0.0F);
  for (int64_t output = 0; output < outputs; ++output, weights += inputs * taps) {
    const float factor = scale == nullptr ? 1 : scale[output];
    for (int64_t i = 0; i < inputs * taps; ++i) of_taps[i] += (weights[i] * factor) * (weights[i] * factor);
  }
  auto* gains = cpu.Scratch<float>(inputs);
  for (int64_t input = 0; input < inputs; ++input)
    gains[input] = std::reduce(of_taps + input * taps, of_taps + (input + 1) * taps);
  return gains;
}

bool AreWindowsInRange(const InputTile& tile, int64_t side, const TileWindows& windows, float share) {
  constexpr int64_t kMostSide = 16;
  std::array<float, (kMostSide + 1) * kMostSide> energies{};  // Rows are read at full length.
  SCULL_BEST_VERSION(MeasurePixels)(tile, side * side, energies.data());
  const float total = share * std::reduce(energies.begin(), energies.begin() + side * side);
  for (int64_t y = 0; y < windows.rows; ++y) {
    std::array<float, 2 * kMostSide> columns{};
    for (int64_t row = y; row < y + windows.height; ++row) {
      for (int64_t x = 0; x < kMostSide; ++x) columns[x] += energies[row * side + x];
    }
    std::array<float, kMostSide> sums{};
    for (int64_t tap = 0; tap < windows.width; ++tap) {
      for (int64_t x = 0; x < kMostSide; ++x) sums[x] += columns[tap + x];
    }
    if (!std::all_of(sums.begin(), sums.begin() + windows.columns,
                     [=](float sum) { return IsInRange(total, sum); }))
      return false;
  }
  return true;
}

}  // namespace scull::cpu
#endif
