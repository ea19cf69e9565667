#include "kernels/cpu/fused/winograd.h"

#include "kernels/cpu/flushed_denormals.h"
#include "kernels/cpu/fused/winograd_transforms.h"

namespace scull::cpu {
namespace {

using internal::ConvShape;
using winograd::kPoints;
using winograd::kSide;
using Corner = Tiles::Corner;
using Panel = Panels<float>::Panel;

// Tiles are transformed and multiplied in blocks, which stay in the second-level cache. Where the weights are
// transformed again for each block, blocks are larger.
constexpr int64_t kBlockTiles = 24;
constexpr int64_t kLargeBlockTiles = 64;
constexpr int64_t kBlockDepth = 128;
constexpr int64_t kMostKeptWeights = 640 << 10;

class Convolution {
 public:
  Convolution(CpuContext& cpu, const ConvShape& conv, const float* input, const Panels<float>& weights,
              const float* gains, float* out, const Epilogue<float>& epilogue)
      : tiles_(conv, kSide),
        input_(input),
        weights_(weights),
        gains_(gains),
        out_(out),
        epilogue_(epilogue),
        channels_(conv.input.channels),
        pitch_(DivideRoundingUp(channels_, kFloatsInLine) * kFloatsInLine),
        zeros_(cpu.Scratch<float>(channels_)) {
    std::fill_n(zeros_, channels_, 0.0F);
  }

  void Run(CpuContext& cpu) {
    const int64_t tiles = tiles_.count();
    const int64_t size = channels_ * DivideRoundingUp(weights_.columns(), kFloatsInLine) * kFloatsInLine;
    if (tiles > kLargeBlockTiles && kPoints * size <= kMostKeptWeights) KeepWeights(cpu, size);
    const int64_t most = kept_ == nullptr ? kLargeBlockTiles : kBlockTiles;
    // Few tiles stay together, and the threads share the panels instead.
    const bool shares_panels = tiles <= kLargeBlockTiles && weights_.count() % cpu.threads() == 0;
    cpu.ParallelFor(tiles, shares_panels ? tiles : kSide, [&](const Part& part) {
      const int64_t count = part.end - part.begin;
      const int64_t block = kept_ == nullptr ? DivideRoundingUp(count, DivideRoundingUp(count, most)) : most;
      for (int64_t first = part.begin; first < part.end; first += block)
        ComputeBlock(part.cpu, first, std::min(block, part.end - first));
    });
  }

 private:
  // A panel's 36 planes follow one another.
  Planes KeptRow(const Panel& panel, int row) const {
    const int64_t plane = channels_ * panel.stride;
    return {kept_ + kPoints * channels_ * panel.first_column + row * (kSide * plane), plane};
  }

  void KeepWeights(CpuContext& cpu, int64_t size) {
    kept_ = cpu.Scratch<float>(kPoints * size);
    cpu.ParallelFor(weights_.count() * kSide, 1, [&](const Part& part) {
      for (int64_t item = part.begin; item < part.end; ++item) {
        const Panel panel = weights_[item / kSide];
        const auto row = static_cast<int>(item % kSide);
        winograd::TransformWeights(panel.data, channels_ * panel.stride, channels_ * panel.stride, row,
                                   KeptRow(panel, row));
      }
    });
  }

  void ComputeBlock(CpuContext& cpu, int64_t first, int64_t count) const {
    const CpuContext::ScratchScope scope(cpu);
    const Planes inputs = TakePlanes(cpu, kPoints, count * pitch_);
    bool* is_in_range = cpu.Scratch<bool>(count);
    cpu.ParallelFor(count, GrainForBytes(kPoints * pitch_ * sizeof(float)), [&](const Part& part) {
      const FlushedDenormals flushed;
      for (int64_t i = part.begin; i < part.end; ++i)
        is_in_range[i] = TransformInput(tiles_.CornerOf(first + i), inputs.At(i * pitch_));
    });
    // The tiles that are in range go to the front, and the others to the back.
    const std::span corners(cpu.Scratch<Corner>(count), count);
    const float** rows = cpu.Scratch<const float*>(count);
    int64_t in_range = 0;
    for (int64_t i = 0, back = count; i < count; ++i) {
      const int64_t place = is_in_range[i] ? in_range++ : --back;
      corners[place] = tiles_.CornerOf(first + i);
      rows[place] = inputs.first + i * pitch_;
    }
    if (in_range > 0) ComputeFromPoints(cpu, corners.first(in_range), rows, inputs.plane_stride);
    if (in_range < count)
      tiles_.ComputeDirectly(cpu, corners.subspan(in_range), input_, zeros_, weights_, out_, epilogue_);
  }

  void ComputeFromPoints(CpuContext& cpu, std::span<const Corner> corners, const float* const* rows,
                         int64_t input_stride) const {
    const int64_t count = std::ssize(corners);
    cpu.ParallelFor(weights_.count(), 1, [&](const Part& part) {
      const FlushedDenormals flushed;
      for (int64_t index = part.begin; index < part.end; ++index) {
        const CpuContext::ScratchScope panel_scope(part.cpu);
        const Panel panel = weights_[index];
        const Planes products = TakePlanes(part.cpu, kPoints, count * panel.stride);
        MultiplyPoints(part.cpu,
                       {.left = rows, .out_stride = panel.stride, .rows = count, .columns = panel.stride},
                       input_stride, panel, products);
        for (int64_t i = 0; i < count; ++i) {
          const OutputTile tile = tiles_.OutputAt(corners[i], panel, out_, epilogue_);
          winograd::TransformOutput(products.At(i * panel.stride), tile);
          tile.ApplyCostlyActivation();
        }
      }
    });
  }

  // Returns whether the tile is in range.
  bool TransformInput(const Corner& corner, Planes to) const {
    std::array<const float*, kPoints> pixels{};
    tiles_.Locate(corner, input_, zeros_, pixels.data());
    const InputTile tile{pixels.data(), channels_, gains_};
    return winograd::TransformInput(tile, to) ||
           AreWindowsInRange(tile, kSide, {tiles_.RowsAt(corner), tiles_.ColumnsAt(corner), 3, 3}, 1);
  }

  // `strip` has the rows of the first point.
  void MultiplyPoints(CpuContext& cpu, Strip<float> strip, int64_t input_stride, const Panel& panel,
                      Planes products) const {
    const int64_t block_depth = kept_ == nullptr ? std::min(kBlockDepth, channels_) : channels_;
    const Planes fresh = kept_ == nullptr ? TakePlanes(cpu, kSide, block_depth * panel.stride) : Planes{};
    strip.right_stride = panel.stride;
    for (int64_t channel = 0; channel < channels_; channel += block_depth) {
      strip.depth = std::min(block_depth, channels_ - channel);
      strip.accumulate = channel > 0;
      const int64_t size = strip.depth * panel.stride;
      const float* taps = panel.data + channel * panel.stride;
      for (int point = 0; point < kPoints; ++point) {
        const Planes row = kept_ == nullptr ? fresh : KeptRow(panel, point / kSide);
        if (kept_ == nullptr && point % kSide == 0)
          winograd::TransformWeights(taps, channels_ * panel.stride, size, point / kSide, fresh);
        strip.left_offset = point * input_stride + channel;
        strip.right = row.first + point % kSide * row.plane_stride;
        strip.out = products.first + point * products.plane_stride;
        strip.prefetch = kept_ == nullptr ? NextWeights(panel, channel + strip.depth, block_depth, point)
                                          : Prefetch{strip.right + size, size * int64_t{sizeof(float)}};
        weights_.microkernel().multiply(strip);
      }
    }
  }

  // Each point prefetches a quarter of a tap of the weights that come next,
  // in this panel or the one behind it.
  Prefetch NextWeights(const Panel& panel, int64_t channel, int64_t depth, int point) const {
    const int64_t tap_size = channels_ * panel.stride;
    const int64_t quarter = depth * panel.stride / 4;
    const int64_t start = channel < channels_ ? channel * panel.stride : 9 * tap_size;
    if (channel == channels_ && panel.first_column + 2 * panel.stride > weights_.columns()) return {};
    return {panel.data + start + point / 4 * tap_size + point % 4 * quarter,
            quarter * int64_t{sizeof(float)}};
  }

  Tiles tiles_;
  const float* input_;
  const Panels<float>& weights_;
  const float* gains_;
  float* out_;
  const Epilogue<float>& epilogue_;
  int64_t channels_;
  int64_t pitch_;  // Of a tile's channels in a plane.
  float* zeros_;
  float* kept_ = nullptr;  // All the transformed weights, if they are few and serve many blocks.
};

}  // namespace

bool SuitsWinograd(const ConvShape& conv) {
  const auto is_plain = [](const internal::Slide& slide) { return slide.taps == 3 && slide.stride == 1; };
  if (!is_plain(conv.down) || !is_plain(conv.across) || conv.groups != 1 ||
      conv.input.channels < kFloatsInLine)
    return false;
  // Measured costs, in multiply-adds of vectors.
  constexpr double kPerTileVector = 250;
  constexpr double kPerWeightVector = 400;
  const auto vectors = [lanes = Microkernel<float>::Get().lanes](int64_t count) {
    return static_cast<double>(DivideRoundingUp(count, lanes));
  };
  const auto tiles = static_cast<double>(Tiles(conv, kSide).count());
  const double per_tap = static_cast<double>(conv.input.channels) * vectors(conv.output.channels);
  const double transforms = kPerTileVector * (vectors(conv.input.channels) + vectors(conv.output.channels));
  return tiles * (kPoints * per_tap + transforms) + kPerWeightVector * per_tap <
         0.85 * 9 * per_tap * static_cast<double>(conv.output.count * conv.output.pixels());
}

void ConvolveByWinograd(CpuContext& cpu, const ConvShape& conv, const float* input,
                        const Panels<float>& weights, const float* gains, float* out,
                        const Epilogue<float>& epilogue) {
  Convolution(cpu, conv, input, weights, gains, out, epilogue).Run(cpu);
}

}  // namespace scull::cpu
