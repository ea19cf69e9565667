#include "kernels/cpu/integer/integer_winograd.h"

#include <array>
#include <numeric>

#include "kernels/cpu/flushed_denormals.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/integer/integer_transforms.h"
#include "kernels/cpu/integer/level_patches.h"

namespace scull::cpu {
namespace {

constexpr int64_t kCacheLine = 64;

std::array<int, 4> SpreadTaps(int first, int second, int third) {
  return {2 * first, first + second + third, first - second + third, 2 * third};
}

// One thread's work, on blocks of tiles that follow one another along the images' lines.
class Blocks {
 public:
  Blocks(CpuContext& cpu, std::span<const WordPanels> weights, const internal::ConvShape& conv,
         const PaddedLevels& levels, int64_t most_tiles)
      : weights_(weights),
        conv_(conv),
        levels_(levels),
        most_tiles_(most_tiles),
        rows_(cpu.Scratch<const std::byte*>(kIntegerPoints * most_tiles)) {
    // A line between the points keeps them from evicting each other.
    constexpr int64_t kTermsInLine = kCacheLine / sizeof(int16_t);
    const int64_t stride = DivideRoundingUp(conv.input.channels, kTermsInLine) * kTermsInLine;
    const int64_t point_stride = most_tiles * stride + kTermsInLine;
    points_ = {cpu.Scratch<int16_t>(kIntegerPoints * point_stride), stride, point_stride};
    for (int64_t i = 0; i < kIntegerPoints * most_tiles; ++i)
      rows_[i] = reinterpret_cast<const std::byte*>(points_.first + i / most_tiles * point_stride +
                                                    i % most_tiles * stride);
    const Dots& dots = weights[0].dots();
    product_stride_ = most_tiles * dots.panel_vectors * dots.lanes + kCacheLine / int64_t{sizeof(int32_t)};
    products_ = cpu.Scratch<int32_t>(kIntegerPoints * product_stride_);
    lines_ = cpu.Scratch<int32_t>(4 * product_stride_);
  }

  void Compute(int64_t first, int64_t count, const Requantization& out) const {
    ForEachRun(first, count, [&](int64_t done, int64_t run, int64_t image, int64_t y, int64_t x) {
      const std::byte* pixels =
          levels_.first + image * levels_.image_bytes + y * levels_.line_bytes + x * levels_.pixel_bytes;
      LevelsToPoints(reinterpret_cast<const uint8_t*>(pixels), conv_.input.channels, levels_.line_bytes, run,
                     {points_.first + done * points_.stride, points_.stride, points_.point_stride});
    });
    for (size_t index = 0; index < weights_[0].panels().size(); ++index) {
      MultiplyPoints(index, count);
      const WordPanels::Panel& panel = weights_[0].panels()[index];
      const int64_t stride = panel.vectors * weights_[0].dots().lanes;
      ForEachRun(first, count, [&](int64_t done, int64_t run, int64_t image, int64_t y, int64_t x) {
        PointsToSums({products_ + done * stride, stride, product_stride_}, run, lines_,
                     lines_ + 2 * product_stride_);
        const int64_t pixels = std::min(2 * run, conv_.output.width - x);
        for (int64_t line = 0; line < std::min<int64_t>(2, conv_.output.height - y); ++line) {
          Requantize(
              Terms<int32_t>{lines_ + line * 2 * product_stride_, pixels, panel.columns, stride, 0.25F},
              out.At((image * conv_.output.height + y + line) * conv_.output.width + x, panel.first_column));
        }
      });
    }
  }

 private:
  // Calls visit(tiles before, tiles, image, y, x) for the tiles that lie side by side from that pixel on.
  template <typename Visitor>
  void ForEachRun(int64_t first, int64_t count, const Visitor& visit) const {
    const int64_t across = DivideRoundingUp(conv_.output.width, 2);
    const int64_t down = DivideRoundingUp(conv_.output.height, 2);
    for (int64_t done = 0; done < count;) {
      const int64_t line = (first + done) / across;
      const int64_t column = (first + done) % across;
      const int64_t run = std::min(count - done, across - column);
      visit(done, run, line / down, line % down * 2, column * 2);
      done += run;
    }
  }

  void MultiplyPoints(size_t index, int64_t tiles) const {
    for (int64_t point = 0; point < kIntegerPoints; ++point) {
      const WordPanels& weights = weights_[point];
      const WordPanels::Panel& panel = weights.panels()[index];
      const size_t next_index = (index + (point + 1) / kIntegerPoints) % weights.panels().size();
      const WordPanels::Panel& next = weights_[(point + 1) % kIntegerPoints].panels()[next_index];
      weights.dots().multiply({.left = rows_ + point * most_tiles_,
                               .rows = tiles,
                               .taps = kOneTap,
                               .words = weights.words(),
                               .right = panel.words,
                               .vectors = panel.vectors,
                               .sums = products_ + point * product_stride_,
                               .prefetch = {next.words, weights.words() * next.vectors *
                                                            weights.dots().lanes * int64_t{sizeof(Word)}},
                               .row_starts = nullptr});
    }
  }

  std::span<const WordPanels> weights_;
  const internal::ConvShape& conv_;
  const PaddedLevels& levels_;
  int64_t most_tiles_;
  const std::byte** rows_;
  PointRows<int16_t> points_{};
  int32_t* products_;
  int64_t product_stride_;
  int32_t* lines_;
};

}  // namespace

bool IntegerWinograd::Suits(const Shape& filter) {
  // The transforms must be a small part of the work. The largest filters meet small images, and would stream
  // nearly twice the bytes for them. The limit on the inputs keeps four times any sum within 32 bits.
  return &Dots::ForLevels() == Dots::ForPairs() && filter[2] == 3 && filter[3] == 3 && filter[0] >= 16 &&
         filter[1] >= 16 && filter[1] <= 2048 && filter[0] * filter[1] <= 256 * 256;
}

IntegerWinograd::IntegerWinograd(const Tensor& filter) {
  const int64_t outputs = filter.shape()[0];
  const int64_t inputs = filter.shape()[1];
  const int64_t pairs = outputs * inputs;
  std::vector<int16_t> points(kIntegerPoints * pairs);
  for (int64_t pair = 0; pair < pairs; ++pair) {
    const int8_t* taps = filter.data<int8_t>() + 9 * pair;
    const std::array rows{SpreadTaps(taps[0], taps[1], taps[2]), SpreadTaps(taps[3], taps[4], taps[5]),
                          SpreadTaps(taps[6], taps[7], taps[8])};
    for (int64_t x = 0; x < 4; ++x) {
      const std::array column = SpreadTaps(rows[0][x], rows[1][x], rows[2][x]);
      for (int64_t y = 0; y < 4; ++y) points[(4 * y + x) * pairs + pair] = static_cast<int16_t>(column[y]);
    }
  }
  std::vector<int64_t> terms(inputs);
  std::iota(terms.begin(), terms.end(), 0);
  // This point adds up four levels. In the others, the byte for 0 cancels.
  constexpr int64_t kSummingPoint = 5;
  for (int64_t point = 0; point < kIntegerPoints; ++point) {
    points_.emplace_back(Dots::ForLevels(),
                         IntegerWeights<int16_t>{&points[point * pairs], outputs, inputs, 1, terms},
                         point == kSummingPoint ? 4 * kZeroLevel : 0);
  }
}

void IntegerWinograd::Convolve(CpuContext& cpu, const internal::ConvShape& conv, const uint8_t* levels,
                               const Requantization& out) const {
  constexpr int64_t kMostTiles = 54;
  constexpr int64_t kTileUnit = 6;
  internal::WindowedImages whole_tiles = conv;
  whole_tiles.down.outputs += conv.down.outputs % 2;
  whole_tiles.across.outputs += conv.across.outputs % 2;
  const PaddedLevels padded(cpu, whole_tiles, levels, 1, /*is_read_beyond=*/true);
  const int64_t tiles = conv.input.count * whole_tiles.down.outputs * whole_tiles.across.outputs / 4;
  const int64_t grain =
      std::max(kTileUnit, GrainForMultiplies(8 * conv.input.channels * conv.output.channels));
  cpu.ParallelFor(tiles, grain, [&](const Part& part) {
    const FlushedDenormals flushed;
    const int64_t count = part.end - part.begin;
    const int64_t step = DivideRoundingUp(count, DivideRoundingUp(count, kMostTiles) * kTileUnit) * kTileUnit;
    const Blocks blocks(part.cpu, points_, conv, padded, step);
    for (int64_t first = part.begin; first < part.end; first += step)
      blocks.Compute(first, std::min(step, part.end - first), out);
  });
}

}  // namespace scull::cpu
