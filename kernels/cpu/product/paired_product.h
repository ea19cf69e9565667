#pragma once

#include "kernels/cpu/product/paired_loops.h"
#include "kernels/cpu/product/product.h"

// Winograd's inner product of 1968: (a0 + b1)(a1 + b0) holds two terms, less what depends on a or b alone.
// AMD's processors have adders beside their multipliers, which a plain product leaves idle. Two terms in
// three go this way, and the third keeps the multipliers busy.
namespace scull::cpu {

// Whether this processor is known to gain on weights with so many terms in a tap, and so many columns.
bool RepaysPairing(int64_t width, int64_t columns);

// A sum of a and b keeps the digits of both only if they are alike in size. So the weights' rows and columns
// are scaled to one size by powers of two, and so is each row of the left operand as it is read.
class PairedWeights {
 public:
  // Takes over panels that nothing else reads. Returns null, and leaves them as they are, if they are not
  // finite or hold a zero outside whole rows and columns of zeros: an input's rounding would then reach
  // outputs that do not read it. Weights near zero may be few.
  static std::unique_ptr<const PairedWeights> From(const std::shared_ptr<const Panels<float>>& panels,
                                                   int64_t taps, int64_t width);

  int64_t columns() const { return panels_->columns(); }
  // out [left.rows, columns] = left * weights. To
  // accumulate, `out` must have no residual.
  void Multiply(CpuContext& cpu, const GatheredMatrix<float>& left, const Destination<float>& out) const;

 private:
  // Some terms of one tap. Each span is a product of its own, with its own scales for the left rows.
  struct Span {
    int64_t tap;
    int64_t first;
    int64_t depth;
  };
  struct Block {
    int64_t first_row;
    int64_t rows;
    int64_t first_panel;
    int64_t end_panel;
  };

  PairedWeights(std::shared_ptr<const Panels<float>> panels, int64_t taps, int64_t width);

  int64_t TermOf(const Span& span) const { return span.tap * width_ + span.first; }
  bool MeasureRows();
  bool MeasureColumns();
  void Balance();
  void MultiplyPlainly(CpuContext& cpu, const GatheredMatrix<float>& left,
                       const Destination<float>& out) const;
  void MultiplyBlock(CpuContext& cpu, const GatheredMatrix<float>& left, const Block& block,
                     const Destination<float>& out) const;

  const PairedLoops& loops_ = PairedLoops::Get();
  std::shared_ptr<const Panels<float>> panels_;
  int64_t width_;
  int64_t depth_;
  int64_t pitch_;  // The columns, in whole vectors.
  std::vector<Span> spans_;
  std::vector<float> scales_;        // What each row has been divided by.
  std::vector<float> next_scales_;   // The next row's for the first of a pair, and else 0.
  std::vector<float> column_sizes_;  // What each column has been divided by.
  std::vector<float> column_pairs_;  // For each span and column, the sum of b0 * b1.
};

}  // namespace scull::cpu
