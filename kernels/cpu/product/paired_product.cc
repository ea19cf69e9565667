#include "kernels/cpu/product/paired_product.h"

#include <cmath>

#include "kernels/cpu/flushed_denormals.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/product/finish.h"
#include "kernels/cpu/simd/activate.h"
#include "kernels/cpu/simd/instruction_sets.h"
#include "kernels/cpu/work_sharing.h"

namespace scull::cpu {
namespace {

using Panel = Panels<float>::Panel;

constexpr int64_t kGroup = BalancedRows::kGroup;
constexpr int64_t kMostBlockRows = 240;  // Balanced, they stay in the second-level cache.
constexpr int64_t kBlockUnit = 20;       // The usual heights of a tile divide this.
constexpr int64_t kSlack = 16;           // Behind an array that is read in whole vectors.

RowBlock<float> RowsOf(const Panel& panel, int64_t first, int64_t count) {
  return {panel.data + first * panel.stride, count, panel.stride, panel.stride};
}

// A row or column of zeros keeps them.
std::vector<float> Reciprocals(std::vector<float> sizes) {
  for (float& size : sizes) size = size == 0 ? 0 : 1 / size;
  return sizes;
}

bool AreModerate(const std::vector<float>& sizes) {
  return std::ranges::all_of(sizes, [](float size) { return size < 0x1p64F; });
}

int64_t CountNonzero(const std::vector<float>& sizes) {
  return std::ssize(sizes) - std::ranges::count(sizes, 0);
}

}  // namespace

bool RepaysPairing(int64_t width, int64_t columns) {
  // On smaller weights, and with AVX2's 16 registers, balancing the left operand takes all that is gained.
  return IsZen5() && ChosenInstructionSet() == InstructionSet::kAvx512 && width >= 96 && columns >= 192;
}

PairedWeights::PairedWeights(std::shared_ptr<const Panels<float>> panels, int64_t taps, int64_t width)
    : panels_(std::move(panels)),
      width_(width),
      depth_(taps * width),
      pitch_(DivideRoundingUp(columns(), panels_->microkernel().lanes) * panels_->microkernel().lanes) {
  constexpr int64_t kUnit = 48;  // Whole groups, and whole vectors.
  const int64_t step =
      DivideRoundingUp(width, DivideRoundingUp(width, BalancedRows::kMostDepth) * kUnit) * kUnit;
  for (int64_t tap = 0; tap < taps; ++tap) {
    for (int64_t first = 0; first < width; first += step)
      spans_.push_back({tap, first, std::min(step, width - first)});
  }
}

std::unique_ptr<const PairedWeights> PairedWeights::From(const std::shared_ptr<const Panels<float>>& panels,
                                                         int64_t taps, int64_t width) {
  const FlushedDenormals flushed;
  std::unique_ptr<PairedWeights> weights(new PairedWeights(panels, taps, width));
  if (!weights->MeasureRows() || !weights->MeasureColumns()) return nullptr;
  weights->Balance();
  return weights;
}

// Each column counts alike, however large it is.
bool PairedWeights::MeasureRows() {
  scales_.resize(depth_);
  const std::vector<float> ones(std::max(depth_, pitch_), 1);
  for (int64_t index = 0; index < panels_->count(); ++index) {
    const RowBlock<float> weights = RowsOf((*panels_)[index], 0, depth_);
    std::vector<float> sizes(weights.width);
    loops_.add_column_sizes({weights, ones.data(), ones.data()}, sizes.data());
    if (!AreModerate(sizes)) return false;
    loops_.add_row_sizes({weights, ones.data(), Reciprocals(sizes).data()}, scales_.data());
  }
  const float largest = std::ranges::max(scales_);
  for (float& scale : scales_)
    scale = PowerOfTwoBelow(scale / largest);  // At most 1, so that no input overflows.
  return largest > 0;
}

bool PairedWeights::MeasureColumns() {
  constexpr float kZero = kBalancedSize * 0x1p-30F;
  constexpr float kNearZero = kBalancedSize / 1024;
  const std::vector<float> row_factors = Reciprocals(scales_);
  const std::vector<float> ones(pitch_, 1);
  const int64_t live_rows = CountNonzero(scales_);
  int64_t not_zero = 0;
  int64_t not_near_zero = 0;
  for (int64_t index = 0; index < panels_->count(); ++index) {
    const RowBlock<float> weights = RowsOf((*panels_)[index], 0, depth_);
    std::vector<float> sizes(weights.width);
    loops_.add_column_sizes({weights, row_factors.data(), ones.data()}, sizes.data());
    for (float& size : sizes) size = PowerOfTwoBelow(size / static_cast<float>(live_rows)) / kBalancedSize;
    const std::vector<float> column_factors = Reciprocals(sizes);
    not_zero += loops_.count_larger({weights, row_factors.data(), column_factors.data()}, kZero);
    not_near_zero += loops_.count_larger({weights, row_factors.data(), column_factors.data()}, kNearZero);
    column_sizes_.insert(column_sizes_.end(), sizes.begin(), sizes.end());
  }
  const int64_t live = live_rows * CountNonzero(column_sizes_);
  return AreModerate(column_sizes_) && not_zero == live && 16 * not_near_zero >= 15 * live;
}

void PairedWeights::Balance() {
  scales_.resize(depth_ + kSlack);
  next_scales_.resize(depth_ + kSlack);
  for (const Span& span : spans_) {
    for (int64_t k = TermOf(span); k + kGroup <= TermOf(span) + span.depth; k += kGroup) {
      // Inputs are often all positive. With alternating signs, their pairs' products do not pile up.
      if (k / kGroup % 2 == 1) scales_[k + 1] = -scales_[k + 1];
      next_scales_[k] = scales_[k + 1];
    }
  }
  const std::vector<float> row_factors = Reciprocals(scales_);
  const std::vector<float> column_factors = Reciprocals(column_sizes_);
  column_pairs_.resize(spans_.size() * pitch_);
  for (int64_t index = 0; index < panels_->count(); ++index) {
    const Panel panel = (*panels_)[index];
    float* pairs = &column_pairs_[panel.first_column];
    for (int64_t at = 0; const Span& span : spans_) {
      const RowBlock<float> weights = RowsOf(panel, TermOf(span), span.depth);
      loops_.store({weights, &row_factors[TermOf(span)], &column_factors[panel.first_column]},
                   const_cast<float*>(weights.first), pairs + pitch_ * at++);
    }
  }
}

void PairedWeights::Multiply(CpuContext& cpu, const GatheredMatrix<float>& left,
                             const Destination<float>& out) const {
  const int64_t rows = left.rows();
  const int64_t panels = panels_->count();
  if (rows < kRowUnit) return MultiplyPlainly(cpu, left, out);  // These would only wait for the weights.
  const int parts = cpu.CountParts(rows * panels, GrainForMultiplies(depth_ * (*panels_)[0].columns));
  // Each thread reads all of the operand that is not divided, so that is the smaller.
  const bool divides_panels =
      panels >= parts && rows <= kMostBlockRows && (rows < kRowUnit * parts || 2 * rows < columns());
  const int64_t row_parts = divides_panels ? 1 : parts;
  const int64_t shares = parts / row_parts;
  const int64_t even_blocks = DivideRoundingUp(rows, kMostBlockRows * row_parts) * row_parts;
  const int64_t block_rows = DivideRoundingUp(rows, even_blocks * kBlockUnit) * kBlockUnit;
  const CpuContext::ScratchScope scope(cpu);
  const SharedItems items(cpu, DivideRoundingUp(rows, block_rows) * shares, parts);
  cpu.ParallelFor(parts, 1, [&](const Part& part) {
    items.WorkAs(part.index, [&](int64_t item) {
      const int64_t first = item / shares * block_rows;
      const int64_t share = item % shares;
      MultiplyBlock(
          part.cpu, left,
          {first, std::min(block_rows, rows - first), panels * share / shares, panels * (share + 1) / shares},
          out);
    });
  });
}

void PairedWeights::MultiplyPlainly(CpuContext& cpu, const GatheredMatrix<float>& left,
                                    const Destination<float>& out) const {
  const CpuContext::ScratchScope scope(cpu);
  const FlushedDenormals flushed;
  const int64_t rows = left.rows();
  const float** located = cpu.Scratch<const float*>(left.taps() * rows);
  left.Locate(0, rows, located);
  auto* terms = cpu.Scratch<float>(rows * depth_);
  for (int64_t tap = 0; tap < left.taps(); ++tap) {
    for (int64_t row = 0; row < rows; ++row)
      Finish({*located++, 1, width_, width_}, {}, terms + row * depth_ + tap * width_,
             &scales_[tap * width_]);
  }
  auto* sums = cpu.Scratch<float>(rows * out.stride);
  cpu::Multiply(cpu, DenseRows<float>({terms, rows, depth_}), *panels_,
                Destination<float>{.first = sums, .stride = out.stride, .flushes_denormals = true});
  Epilogue<float> epilogue = out.epilogue;
  if (out.write == Write::kAccumulate) epilogue.residual = out.first;
  Finish({sums, rows, columns(), out.stride}, epilogue, out.first, column_sizes_.data());
}

void PairedWeights::MultiplyBlock(CpuContext& cpu, const GatheredMatrix<float>& left, const Block& block,
                                  const Destination<float>& out) const {
  const CpuContext::ScratchScope scope(cpu);
  const FlushedDenormals flushed;
  const float** located = cpu.Scratch<const float*>(left.taps() * block.rows);
  left.Locate(block.first_row, block.rows, located);
  BalancedRows rows{cpu.Scratch<float>(block.rows * BalancedRows::kPitch), cpu.Scratch<float>(block.rows),
                    cpu.Scratch<float>(block.rows), block.rows};
  const auto weights_at = [&](size_t span, int64_t panel) {
    return RowsOf((*panels_)[panel], TermOf(spans_[span]), spans_[span].depth);
  };
  for (size_t at = 0; at < spans_.size(); ++at) {
    const Span& span = spans_[at];
    const bool is_last = at + 1 == spans_.size();
    rows.depth = span.depth;
    loops_.balance(located + span.tap * block.rows, span.first, &scales_[TermOf(span)],
                   &next_scales_[TermOf(span)], rows);
    for (int64_t index = block.first_panel; index < block.end_panel; ++index) {
      const Panel panel = (*panels_)[index];
      const int64_t offset = block.first_row * out.stride + panel.first_column;
      const RowBlock<float> next = index + 1 < block.end_panel
                                       ? weights_at(at, index + 1)
                                       : weights_at(is_last ? 0 : at + 1, block.first_panel);
      loops_.multiply({.left = rows,
                       .right = weights_at(at, index).first,
                       .column_sizes = &column_sizes_[panel.first_column],
                       .column_pairs = &column_pairs_[at * pitch_ + panel.first_column],
                       .columns = panel.columns,
                       .out = out.first + offset,
                       .out_stride = out.stride,
                       .accumulate = at > 0 || out.write == Write::kAccumulate,
                       .epilogue = is_last ? out.epilogue.At(panel.first_column, offset) : Epilogue<float>(),
                       .prefetch = {next.first, next.rows * next.stride * int64_t{sizeof(float)}}});
      if (is_last && !out.epilogue.activation.is_cheap())
        Activate(out.epilogue.activation, {out.first + offset, block.rows, panel.columns, out.stride},
                 out.first + offset);
    }
  }
}

}  // namespace scull::cpu
