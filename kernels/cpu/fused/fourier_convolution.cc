#include "kernels/cpu/fused/fourier_convolution.h"

#include "kernels/cpu/flushed_denormals.h"
#include "kernels/cpu/fused/fourier_transforms.h"

namespace scull::cpu {
namespace {

using fourier::kPlanes;
using fourier::kRows;
using fourier::kSide;
using internal::ConvShape;
using Corner = Tiles::Corner;
using Panel = Panels<float>::Panel;

// The weights are transformed again for each block of tiles, which takes a kilobyte for each of their
// channels.
constexpr int64_t kBlockTiles = 24;
constexpr int64_t kBlockUnit = 6;    // The height of the widest register tile.
constexpr int64_t kBlockDepth = 32;  // Channels whose transformed weights are in the cache together.

class Convolution {
 public:
  Convolution(CpuContext& cpu, const ConvShape& conv, const float* input, const PackedFilter& filter,
              float* out, const Epilogue<float>& epilogue)
      : conv_(conv),
        tiles_(conv, kSide),
        input_(input),
        weights_(filter.of_groups[0].panels()),
        gains_(filter.gains.data()),
        out_(out),
        epilogue_(epilogue),
        channels_(conv.input.channels),
        zeros_(cpu.Scratch<float>(channels_)) {
    std::fill_n(zeros_, channels_, 0.0F);
  }

  // A part with few tiles has threads to spare, which share the stages of its blocks.
  void Run(CpuContext& cpu) const {
    cpu.ParallelFor(tiles_.count(), kBlockTiles, [&](const Part& part) {
      const int64_t count = part.end - part.begin;
      const int64_t block =
          DivideRoundingUp(count, DivideRoundingUp(count, kBlockTiles) * kBlockUnit) * kBlockUnit;
      for (int64_t first = part.begin; first < part.end; first += block)
        ComputeBlock(part.cpu, first, std::min(block, part.end - first));
    });
  }

 private:
  // The transformed inputs of some tiles. Each run of kBlockDepth channels has planes of its own.
  struct Block {
    Planes inputs;
    std::span<const Corner> corners;
    const float* const* rows;  // Each tile's in the first plane, and then each tile's in the second.

    Planes InputsFrom(int64_t channel) const {
      return inputs.At(channel / kBlockDepth * kPlanes * inputs.plane_stride);
    }
  };

  void ComputeBlock(CpuContext& cpu, int64_t first, int64_t count) const {
    const CpuContext::ScratchScope scope(cpu);
    Block block{TakePlanes(cpu, DivideRoundingUp(channels_, kBlockDepth) * kPlanes, count * kBlockDepth),
                {},
                nullptr};
    bool* is_in_range = cpu.Scratch<bool>(count);
    cpu.ParallelFor(count, 1, [&](const Part& part) {
      const FlushedDenormals flushed;
      for (int64_t i = part.begin; i < part.end; ++i)
        is_in_range[i] = TransformInput(tiles_.CornerOf(first + i), block, i);
    });
    // The tiles that are in range go to the front, and the others to the back.
    const int64_t in_range = std::count(is_in_range, is_in_range + count, true);
    const std::span corners(cpu.Scratch<Corner>(count), count);
    const float** rows = cpu.Scratch<const float*>(2 * in_range);
    for (int64_t i = 0, front = 0, back = in_range; i < count; ++i) {
      corners[is_in_range[i] ? front : back++] = tiles_.CornerOf(first + i);
      if (!is_in_range[i]) continue;
      rows[in_range + front] = block.inputs[1] + i * kBlockDepth;
      rows[front++] = block.inputs[0] + i * kBlockDepth;
    }
    block.corners = corners.first(in_range);
    block.rows = rows;
    for (int64_t index = 0; index < weights_.count() && in_range > 0; ++index)
      ComputePanel(cpu, block, weights_[index]);
    if (in_range < count)
      tiles_.ComputeDirectly(cpu, corners.subspan(in_range), input_, zeros_, weights_, out_, epilogue_);
  }

  // Returns whether the tile is in range. The transform spreads its energy evenly.
  bool TransformInput(const Corner& corner, const Block& block, int64_t place) const {
    std::array<const float*, size_t{kSide} * kSide> pixels{};
    tiles_.Locate(corner, input_, zeros_, pixels.data());
    const TileWindows windows{tiles_.RowsAt(corner), tiles_.ColumnsAt(corner), conv_.down.taps,
                              conv_.across.taps};
    const float share = static_cast<float>(conv_.taps()) / (kSide * kSide);
    if (!AreWindowsInRange({pixels.data(), channels_, gains_}, kSide, windows, share)) return false;
    for (int64_t channel = 0; channel < channels_; channel += kBlockDepth) {
      fourier::TransformInput(pixels.data(), channel, std::min(kBlockDepth, channels_ - channel),
                              block.InputsFrom(channel).At(place * kBlockDepth));
    }
    return true;
  }

  void ComputePanel(CpuContext& cpu, const Block& block, const Panel& panel) const {
    const CpuContext::ScratchScope scope(cpu);
    const int64_t count = std::ssize(block.corners);
    const Planes products = TakePlanes(cpu, kPlanes, count * panel.stride);
    cpu.ParallelFor(kRows, 1, [&](const Part& part) {
      const FlushedDenormals flushed;
      const Planes weights = TakePlanes(part.cpu, kSide, 3 * kBlockDepth * panel.stride);
      for (auto row = static_cast<int>(part.begin); row < part.end; ++row) {
        for (int64_t channel = 0; channel < channels_; channel += kBlockDepth)
          MultiplyRow(block, panel, row, channel, weights, products);
      }
    });
    cpu.ParallelFor(count, 1, [&](const Part& part) {
      const FlushedDenormals flushed;
      for (int64_t i = part.begin; i < part.end; ++i) {
        const OutputTile tile = tiles_.OutputAt(block.corners[i], panel, out_, epilogue_);
        fourier::TransformOutput(products.At(i * panel.stride), conv_.down.taps, conv_.across.taps, tile);
        tile.ApplyCostlyActivation();
      }
    });
  }

  // Adds the terms of a run of channels to one row of points. `weights` is room for theirs.
  void MultiplyRow(const Block& block, const Panel& panel, int row, int64_t channel, Planes weights,
                   Planes products) const {
    const int64_t depth = std::min(kBlockDepth, channels_ - channel);
    const int64_t run = depth * panel.stride;
    fourier::TransformWeights(
        {panel.data + channel * panel.stride, channels_ * panel.stride, conv_.down.taps, conv_.across.taps},
        run, row, weights);
    const Planes inputs = block.InputsFrom(channel);
    Strip<float> strip{.left = block.rows,
                       .left_pitch = std::ssize(block.corners),
                       .taps = 2,
                       .depth = depth,
                       .right_stride = panel.stride,
                       .out_stride = panel.stride,
                       .rows = std::ssize(block.corners),
                       .columns = panel.stride,
                       .accumulate = channel > 0};
    for (int point = 0; point < kSide; ++point) {
      const int plane = 2 * (row * kSide + point);
      strip.left_offset = inputs[plane] - block.inputs.first;
      for (const int half : {0, 1}) {  // (x, y) times (u, -v), and then times (v, u).
        strip.right = weights[point] + (1 - half) * run;
        strip.out = products[plane + half];
        if (point + 1 < kSide)
          strip.prefetch = {inputs[plane + 2 + half], inputs.plane_stride * int64_t{sizeof(float)}};
        weights_.microkernel().multiply(strip);
      }
    }
  }

  const ConvShape& conv_;
  Tiles tiles_;
  const float* input_;
  const Panels<float>& weights_;
  const float* gains_;
  float* out_;
  const Epilogue<float>& epilogue_;
  int64_t channels_;
  float* zeros_;
};

}  // namespace

bool SuitsFourier(const ConvShape& conv, const PackedFilter& filter) {
  const auto fits = [](const internal::Slide& slide) { return slide.taps < kSide && slide.stride == 1; };
  if (!fits(conv.down) || !fits(conv.across) || conv.taps() <= 9 || filter.gains.empty() ||
      conv.input.channels < kFloatsInLine / 2)
    return false;
  // Measured costs, in multiply-adds of vectors.
  constexpr double kPerTileVector = 5000;
  const double per_weight_vector = 2500 + 20 * static_cast<double>(conv.taps());
  const auto vectors = [lanes = filter.of_groups[0].panels().microkernel().lanes](int64_t count) {
    return static_cast<double>(DivideRoundingUp(count, lanes));
  };
  const int64_t tiles = Tiles(conv, kSide).count();
  const double per_tap = static_cast<double>(conv.input.channels) * vectors(conv.output.channels);
  const double transforms = kPerTileVector * (vectors(conv.input.channels) + vectors(conv.output.channels));
  return static_cast<double>(tiles) * (2 * kPlanes * per_tap + transforms) +
             static_cast<double>(DivideRoundingUp(tiles, kBlockTiles)) * per_weight_vector * per_tap <
         0.7 * per_tap * static_cast<double>(conv.taps() * conv.output.count * conv.output.pixels());
}

void ConvolveByFourier(CpuContext& cpu, const ConvShape& conv, const float* input, const PackedFilter& filter,
                       float* out, const Epilogue<float>& epilogue) {
  Convolution(cpu, conv, input, filter, out, epilogue).Run(cpu);
}

}  // namespace scull::cpu
