#include "kernels/cpu/fused/winograd.h"

#include "kernels/cpu/flushed_denormals.h"
#include "kernels/cpu/fused/chosen_patches.h"
#include "kernels/cpu/fused/winograd_range.h"
#include "kernels/cpu/fused/winograd_transforms.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/product/finish.h"
#include "kernels/cpu/simd/activate.h"

namespace scull::cpu {
namespace {

using internal::ConvShape;
using winograd::kOutputSide;
using winograd::kPoints;
using winograd::kSide;
using winograd::Planes;
using Panel = Panels<float>::Panel;

constexpr int64_t kLine = 16;  // Floats in a cache line.
// Tiles are transformed and multiplied in blocks, which stay in the second-level cache. Where the weights are
// transformed again for each block, blocks are larger.
constexpr int64_t kBlockTiles = 24;
constexpr int64_t kLargeBlockTiles = 64;
constexpr int64_t kBlockDepth = 128;
constexpr int64_t kMostKeptWeights = 640 << 10;

int64_t CountTiles(const ConvShape& conv) {
  return conv.output.count * DivideRoundingUp(conv.output.height, kOutputSide) *
         DivideRoundingUp(conv.output.width, kOutputSide);
}

// An odd number of cache lines apart, so that the planes do not compete for the same sets.
Planes TakePlanes(CpuContext& cpu, int64_t count, int64_t size) {
  const int64_t stride = (DivideRoundingUp(size, kLine) | 1) * kLine;
  return {cpu.Scratch<float>(count * stride), stride};
}

class Convolution {
 public:
  Convolution(CpuContext& cpu, const ConvShape& conv, const float* input, const PackedFilter& filter,
              float* out, const Epilogue<float>& epilogue)
      : conv_(conv),
        input_(input),
        weights_(*filter.of_groups[0]),
        gains_(filter.gains.data()),
        out_(out),
        epilogue_(epilogue),
        channels_(conv.input.channels),
        pitch_(DivideRoundingUp(channels_, kLine) * kLine),
        zeros_(cpu.Scratch<float>(channels_)) {
    std::fill_n(zeros_, channels_, 0.0F);
  }

  void Run(CpuContext& cpu) {
    const int64_t tiles = CountTiles(conv_);
    const int64_t size = channels_ * DivideRoundingUp(weights_.columns(), kLine) * kLine;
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
  using Corner = PixelPlace;  // A tile's first output.

  int64_t RowsAt(const Corner& corner) const {
    return std::min<int64_t>(kOutputSide, conv_.output.height - corner.y);
  }
  int64_t ColumnsAt(const Corner& corner) const {
    return std::min<int64_t>(kOutputSide, conv_.output.width - corner.x);
  }
  int64_t OffsetOf(const PixelPlace& place) const {
    const internal::Images& images = conv_.output;
    return ((place.image * images.height + place.y) * images.width + place.x) * images.channels;
  }

  Corner CornerOf(int64_t tile) const {
    const int64_t across = DivideRoundingUp(conv_.output.width, kOutputSide);
    const int64_t down = DivideRoundingUp(conv_.output.height, kOutputSide);
    return {tile / across / down, tile / across % down * kOutputSide, tile % across * kOutputSide};
  }

  void Advance(Corner& corner) const {
    corner.x += kOutputSide;
    if (corner.x < conv_.output.width) return;
    corner = {corner.image, corner.y + kOutputSide, 0};
    if (corner.y >= conv_.output.height) corner = {corner.image + 1, 0, 0};
  }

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
      Corner corner = CornerOf(first + part.begin);
      for (int64_t i = part.begin; i < part.end; ++i, Advance(corner))
        is_in_range[i] = TransformInput(corner, {inputs.first + i * pitch_, inputs.plane_stride});
    });
    // The tiles that are in range go to the front, and the others to the back.
    const std::span corners(cpu.Scratch<Corner>(count), count);
    const float** rows = cpu.Scratch<const float*>(count);
    int64_t in_range = 0;
    Corner corner = CornerOf(first);
    for (int64_t i = 0, back = count; i < count; ++i, Advance(corner)) {
      const int64_t place = is_in_range[i] ? in_range++ : --back;
      corners[place] = corner;
      rows[place] = inputs.first + i * pitch_;
    }
    if (in_range > 0) ComputeFromPoints(cpu, corners.first(in_range), rows, inputs.plane_stride);
    if (in_range < count) ComputeDirectly(cpu, corners.subspan(in_range));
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
        for (int64_t i = 0; i < count; ++i)
          TransformOutput({products.first + i * panel.stride, products.plane_stride}, corners[i], panel);
      }
    });
  }

  void ComputeDirectly(CpuContext& cpu, std::span<const Corner> corners) const {
    auto* places = cpu.Scratch<PixelPlace>(std::ssize(corners) * kOutputSide * kOutputSide);
    size_t count = 0;
    for (const Corner& corner : corners) {
      for (int64_t y = 0; y < RowsAt(corner); ++y) {
        for (int64_t x = 0; x < ColumnsAt(corner); ++x)
          places[count++] = {corner.image, corner.y + y, corner.x + x};
      }
    }
    const ChosenPatches patches(conv_, {places, count}, input_, zeros_);
    const int64_t width = weights_.columns();
    auto* sums = cpu.Scratch<float>(patches.rows() * width);
    Multiply(cpu, patches, weights_,
             Destination<float>{.first = sums, .stride = width, .flushes_denormals = true});
    for (int64_t i = 0; i < patches.rows(); ++i) {
      const int64_t offset = OffsetOf(places[i]);
      Finish({sums + i * width, 1, width, width}, epilogue_.At(0, offset), out_ + offset);
    }
  }

  // Returns whether the tile is in range.
  bool TransformInput(const Corner& corner, Planes to) const {
    const internal::Images& images = conv_.input;
    std::array<const float*, kPoints> pixels{};
    auto* pixel = pixels.data();
    const int64_t top = conv_.down.InputOf(corner.y, 0);
    const int64_t left = conv_.across.InputOf(corner.x, 0);
    for (int64_t y = top; y < top + kSide; ++y) {
      for (int64_t x = left; x < left + kSide; ++x) {
        const bool is_inside = y >= 0 && y < images.height && x >= 0 && x < images.width;
        *pixel++ =
            is_inside ? input_ + ((corner.image * images.height + y) * images.width + x) * channels_ : zeros_;
      }
    }
    const winograd::InputTile tile{pixels.data(), channels_, gains_};
    if (winograd::TransformInput(tile, to)) return true;
    std::array<float, kPoints> energies{};
    winograd::MeasurePixels(tile, energies.data());
    return winograd::AreWindowsInRange(energies.data(), RowsAt(corner), ColumnsAt(corner));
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

  void TransformOutput(Planes from, const Corner& corner, const Panel& panel) const {
    const internal::Images& images = conv_.output;
    const int64_t offset = OffsetOf(corner) + panel.first_column;
    const winograd::OutputTile tile{
        out_ + offset,     images.channels, images.width * images.channels,          RowsAt(corner),
        ColumnsAt(corner), panel.columns,   epilogue_.At(panel.first_column, offset)};
    winograd::TransformOutput(from, tile);
    for (int64_t y = 0; y < tile.rows && !epilogue_.activation.is_cheap(); ++y) {
      float* row = tile.first + y * tile.row_stride;
      Activate(epilogue_.activation, {row, tile.columns, tile.channels, tile.pixel_stride}, row);
    }
  }

  const ConvShape& conv_;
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

bool SuitsWinograd(const ConvShape& conv, const Panels<float>& weights) {
  const auto is_plain = [](const internal::Slide& slide) {
    return slide.taps == 3 && slide.stride == 1 && slide.dilation == 1;
  };
  if (!is_plain(conv.down) || !is_plain(conv.across) || conv.groups != 1 || conv.input.channels < kLine)
    return false;
  // Measured costs, in multiply-adds of vectors.
  constexpr double kPerTileVector = 250;
  constexpr double kPerWeightVector = 400;
  const auto vectors = [&](int64_t count) {
    return static_cast<double>(DivideRoundingUp(count, weights.microkernel().lanes));
  };
  const auto tiles = static_cast<double>(CountTiles(conv));
  const double per_tap = static_cast<double>(conv.input.channels) * vectors(conv.output.channels);
  const double transforms = kPerTileVector * (vectors(conv.input.channels) + vectors(conv.output.channels));
  return tiles * (kPoints * per_tap + transforms) + kPerWeightVector * per_tap <
         0.85 * 9 * per_tap * static_cast<double>(conv.output.count * conv.output.pixels());
}

void ConvolveByWinograd(CpuContext& cpu, const ConvShape& conv, const float* input,
                        const PackedFilter& filter, float* out, const Epilogue<float>& epilogue) {
  Convolution(cpu, conv, input, filter, out, epilogue).Run(cpu);
}

}  // namespace scull::cpu
