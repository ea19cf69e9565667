// At each of Winograd's points, the gradient of the weights is a product over all tiles.
#include "kernels/cpu/flushed_denormals.h"
#include "kernels/cpu/fused/winograd.h"
#include "kernels/cpu/fused/winograd_transforms.h"

namespace scull::cpu {
namespace {

using winograd::kPoints;

// The products of a block of tiles, for so many inputs and a panel of outputs, stay in the second-level
// cache.
constexpr int64_t kBlockTiles = 64;
constexpr int64_t kBlockInputs = 32;

// An odd number of cache lines, so that the tiles do not compete for the same sets.
int64_t PitchOf(int64_t channels) { return (DivideRoundingUp(channels, kFloatsInLine) | 1) * kFloatsInLine; }

class FilterGrad {
 public:
  FilterGrad(CpuContext& cpu, const internal::ConvShape& conv)
      : tiles_(conv, winograd::kSide),
        inputs_(conv.input.channels),
        outputs_(conv.output.channels),
        block_(DivideRoundingUp(tiles_.count(), DivideRoundingUp(tiles_.count(), kBlockTiles))),
        left_(TakePlanes(cpu, kPoints, block_ * PitchOf(inputs_))),
        right_(TakePlanes(cpu, kPoints, block_ * PitchOf(outputs_))),
        zeros_(cpu.Scratch<float>(inputs_)),
        rows_(cpu.Scratch<const float*>(block_)) {
    std::fill_n(zeros_, inputs_, 0.0F);
    for (int64_t i = 0; i < block_; ++i) rows_[i] = left_.first + i * PitchOf(inputs_);
  }

  void Run(CpuContext& cpu, const float* input, const float* output_grad, float* by_tap) const {
    std::fill_n(by_tap, 9 * inputs_ * outputs_, 0.0F);
    const int64_t blocks = DivideRoundingUp(inputs_, kBlockInputs);
    for (int64_t first = 0; first < tiles_.count(); first += block_) {
      const int64_t count = std::min(block_, tiles_.count() - first);
      cpu.ParallelFor(count, 1, [&](const Part& part) {
        const FlushedDenormals flushed;
        for (int64_t i = part.begin; i < part.end; ++i)
          Transform(tiles_.CornerOf(first + i), i, input, output_grad);
      });
      cpu.ParallelFor(blocks * DivideRoundingUp(outputs_, width_), 1, [&](const Part& part) {
        const FlushedDenormals flushed;
        const CpuContext::ScratchScope scope(part.cpu);
        const Planes products = TakePlanes(part.cpu, kPoints, kBlockInputs * width_);
        for (int64_t item = part.begin; item < part.end; ++item)
          AddBlock(count, item % blocks * kBlockInputs, item / blocks * width_, products, by_tap);
      });
    }
  }

 private:
  void Transform(const Tiles::Corner& corner, int64_t place, const float* input,
                 const float* output_grad) const {
    std::array<const float*, kPoints> pixels{};
    tiles_.Locate(corner, input, zeros_, pixels.data());
    winograd::TransformInput({pixels.data(), inputs_, zeros_}, left_.At(place * PitchOf(inputs_)));
    auto* only_read = const_cast<float*>(output_grad);  // NOLINT(*-const-cast)
    winograd::TransformOutputGrad(tiles_.OutputAt(corner, {nullptr, 0, 0, outputs_}, only_read, {}),
                                  right_.At(place * PitchOf(outputs_)));
  }

  void AddBlock(int64_t tiles, int64_t input, int64_t output, Planes products, float* by_tap) const {
    const int64_t rows = std::min(kBlockInputs, inputs_ - input);
    const int64_t columns = std::min(width_, outputs_ - output);
    for (int point = 0; point < kPoints; ++point) {
      microkernel_.multiply_transposed({.left = rows_,
                                        .left_offset = point * left_.plane_stride + input,
                                        .depth = tiles,
                                        .right = right_[point] + output,
                                        .right_stride = PitchOf(outputs_),
                                        .out = products[point],
                                        .out_stride = width_,
                                        .rows = rows,
                                        .columns = columns});
    }
    for (int64_t row = 0; row < rows; ++row)
      winograd::AddWeightGrads(products.At(row * width_), columns,
                               {by_tap + (input + row) * outputs_ + output, inputs_ * outputs_});
  }

  const Microkernel<float>& microkernel_ = Microkernel<float>::Get();
  const int64_t width_ = microkernel_.lanes * microkernel_.panel_vectors;
  Tiles tiles_;
  int64_t inputs_;
  int64_t outputs_;
  int64_t block_;
  Planes left_;
  Planes right_;
  float* zeros_;
  const float** rows_;
};

}  // namespace

void FilterGradByWinograd(CpuContext& cpu, const internal::ConvShape& conv, const float* input,
                          const float* output_grad, float* by_tap) {
  const CpuContext::ScratchScope scope(cpu);
  FilterGrad(cpu, conv).Run(cpu, input, output_grad, by_tap);
}

}  // namespace scull::cpu
