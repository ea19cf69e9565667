#include "kernels/cpu/product/product.h"

#include <optional>

#include "kernels/cpu/flushed_denormals.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/product/caching.h"
#include "kernels/cpu/product/column_product.h"
#include "kernels/cpu/work_sharing.h"

namespace scull::cpu {
namespace {

// Rows of the left operand that are located at once,
// and that pass over a piece of a panel while it is cached.
constexpr int64_t kBlockRows = 8 * kRowUnit;
// The length of that piece. At its widest it takes 96 KB, which any second-level cache holds.
constexpr int64_t kBlockDepth = 384;
// In the transposed product the left operand's rows are the depth. Each step reads another cache line of
// them, so blocks are short enough for the first-level cache: the wider the panel, the shorter.
template <typename T>
int64_t TransposedDepth() {
  return Microkernel<T>::Get().panel_vectors > 2 ? 64 : 128;
}

// Runs `strip` over the whole depth, in blocks of several short taps or of a part of one long tap.
template <typename T>
void MultiplyInDepthBlocks(const Microkernel<T>& microkernel, const Strip<T>& strip, bool streams_right) {
  if (strip.taps * strip.depth <= kBlockDepth) return microkernel.multiply(strip);
  const int64_t block_depth = DivideRoundingUp(strip.depth, DivideRoundingUp(strip.depth, kBlockDepth));
  const int64_t block_taps = std::max<int64_t>(kBlockDepth / strip.depth, 1);
  Strip<T> block = strip;
  for (int64_t tap = 0; tap < strip.taps; tap += block_taps) {
    block.left = strip.left + tap * strip.left_pitch;
    block.taps = std::min(block_taps, strip.taps - tap);
    for (block.left_offset = 0; block.left_offset < strip.depth; block.left_offset += block_depth) {
      block.depth = std::min(block_depth, strip.depth - block.left_offset);
      block.right = strip.right + (tap * strip.depth + block.left_offset) * strip.right_stride;
      const bool is_last = tap + block.taps == strip.taps && block.left_offset + block.depth == strip.depth;
      block.epilogue = is_last ? strip.epilogue : Epilogue<T>();
      const int64_t size = block.taps * block.depth * strip.right_stride;
      if (streams_right) block.prefetch = {block.right + size, size * int64_t{sizeof(T)}};
      microkernel.multiply(block);
      block.accumulate = true;
    }
  }
}

struct Range {
  int64_t begin;
  int64_t end;
};

// A product in pieces, each a block of rows times a panel.
template <typename T>
class Pieces {
 public:
  // The blocks are as even as can be, since a short one would read the right operand again for little. Their
  // number is a multiple of `row_parts`.
  Pieces(const GatheredMatrix<T>& left, const Panels<T>& right, const Destination<T>& out, int row_parts)
      : left_(left), right_(right), out_(out), block_rows_(left.rows()) {
    if (row_parts == 1 && left.rows() <= kBlockRows + kRowUnit) return;
    const int64_t blocks = DivideRoundingUp(left.rows(), (kBlockRows + kRowUnit) * row_parts) * row_parts;
    const int64_t unit = blocks == row_parts ? kRowUnit / 4 : kRowUnit;
    block_rows_ = DivideRoundingUp(left.rows(), blocks * unit) * unit;
    blocks_ = DivideRoundingUp(left.rows(), block_rows_);
  }

  int64_t blocks() const { return blocks_; }

  // Calls for_each(compute), where compute(block, panel) does one piece.
  template <typename ForEach>
  void Compute(CpuContext& cpu, const ForEach& for_each) const {
    std::optional<FlushedDenormals> flushed;
    if (out_.flushes_denormals) flushed.emplace();
    const T** located = cpu.Scratch<const T*>(left_.taps() * block_rows_);
    int64_t located_block = -1;
    int blocks_seen = 0;
    for_each([&](int64_t block, int64_t panel) {
      const Range rows{block * block_rows_, std::min((block + 1) * block_rows_, left_.rows())};
      if (block != located_block) {
        left_.Locate(rows.begin, rows.end - rows.begin, located);
        located_block = block;
        blocks_seen = std::min(blocks_seen + 1, 2);
      }
      ComputeOne(located, rows, right_[panel], /*is_first_block=*/blocks_seen == 1);
    });
  }

 private:
  // The tiles prefetch the next panel or, once all are in the cache, the memory of the next block's results.
  void ComputeOne(const T* const* located, Range rows, const typename Panels<T>::Panel& panel,
                  bool is_first_block) const {
    constexpr int64_t kSize = sizeof(T);
    const int64_t depth = left_.taps() * left_.width();
    const bool streams_right =
        right_.is_packed() && (is_first_block || depth * right_.columns() * kSize > kMostCachedBytes);
    const int64_t next_rows =
        out_.stride == right_.columns() ? std::min(block_rows_, left_.rows() - rows.end) : 0;
    Prefetch prefetch;
    if (streams_right) {
      prefetch = {panel.data + depth * panel.stride, depth * panel.stride * kSize};
    } else if (next_rows > 0) {
      prefetch = {out_.first + rows.end * out_.stride + next_rows * panel.first_column,
                  next_rows * panel.columns * kSize};
    }
    const int64_t offset = rows.begin * out_.stride + panel.first_column;
    MultiplyInDepthBlocks<T>(right_.microkernel(),
                             {.left = located,
                              .left_pitch = rows.end - rows.begin,
                              .taps = left_.taps(),
                              .depth = left_.width(),
                              .right = panel.data,
                              .right_stride = panel.stride,
                              .out = out_.first + offset,
                              .out_stride = out_.stride,
                              .rows = rows.end - rows.begin,
                              .columns = panel.columns,
                              .accumulate = out_.write == Write::kAccumulate,
                              .epilogue = out_.epilogue.At(panel.first_column, offset),
                              .prefetch = prefetch},
                             streams_right);
  }

  const GatheredMatrix<T>& left_;
  const Panels<T>& right_;
  const Destination<T>& out_;
  int64_t block_rows_;
  int64_t blocks_ = 1;
};

// Adds the terms of `count` located rows to the output rows in `rows`, which may span several taps.
template <typename T>
void AddTransposedBlock(const T* const* pieces, int64_t count, int64_t width, const Panels<T>& right,
                        Range rows, T* out, bool accumulate) {
  for (int64_t index = 0; index < right.count(); ++index) {
    const auto panel = right[index];
    for (int64_t row = rows.begin; row < rows.end;) {
      const int64_t rows_in_tap = std::min(rows.end - row, width - row % width);
      right.microkernel().multiply_transposed({.left = pieces + row / width * count,
                                               .left_offset = row % width,
                                               .depth = count,
                                               .right = panel.data,
                                               .right_stride = panel.stride,
                                               .out = out + row * right.columns() + panel.first_column,
                                               .out_stride = right.columns(),
                                               .rows = rows_in_tap,
                                               .columns = panel.columns,
                                               .accumulate = accumulate});
      row += rows_in_tap;
    }
  }
}

}  // namespace

template <typename T>
void Multiply(CpuContext& cpu, const GatheredMatrix<T>& left, const Panels<T>& right,
              const Destination<T>& out) {
  const int64_t rows = left.rows();
  const int64_t depth = left.taps() * left.width();
  if (rows == 0 || right.columns() == 0) return;
  if constexpr (std::is_same_v<T, float>) {
    if (SuitsColumnProduct(left, right, out)) return MultiplyByColumn(cpu, left, right, out);
  }
  const int64_t panels = right.count();
  const int parts = cpu.CountParts(rows * panels, GrainForMultiplies(depth * right[0].columns));
  // Each thread reads all of the operand that is not divided, so that is the smaller.
  const bool divides_panels =
      panels >= parts &&
      (rows < kRowUnit * parts || (rows <= kBlockRows + kRowUnit && 2 * rows < right.columns()));
  const Pieces<T> pieces(left, right, out, divides_panels ? 1 : parts);
  const CpuContext::ScratchScope scope(cpu);
  if (parts == 1) {
    return pieces.Compute(cpu, [&](const auto& compute) {
      for (int64_t block = 0; block < pieces.blocks(); ++block) {
        for (int64_t panel = 0; panel < panels; ++panel) compute(block, panel);
      }
    });
  }
  const SharedItems items(cpu, pieces.blocks() * panels, parts);
  cpu.ParallelFor(parts, 1, [&](const Part& part) {
    pieces.Compute(part.cpu, [&](const auto& compute) {
      items.WorkAs(part.index, [&](int64_t item) { compute(item / panels, item % panels); });
    });
  });
}

template <typename T>
void SumTaps(CpuContext& cpu, const GatheredMatrix<T>& pieces, T* out, const Epilogue<T>& epilogue) {
  const int64_t width = pieces.width();
  cpu.ParallelFor(pieces.rows(), GrainForBytes(pieces.taps() * width * sizeof(T)), [&](const Part& part) {
    const T** located =
        part.cpu.Scratch<const T*>(pieces.taps() * std::min(kBlockRows, part.end - part.begin));
    for (int64_t first = part.begin; first < part.end; first += kBlockRows) {
      const int64_t count = std::min(kBlockRows, part.end - first);
      pieces.Locate(first, count, located);
      Microkernel<T>::Get().sum_taps({.left = located,
                                      .left_pitch = count,
                                      .taps = pieces.taps(),
                                      .out = out + first * width,
                                      .out_stride = width,
                                      .rows = count,
                                      .columns = width,
                                      .epilogue = epilogue});
    }
  });
}

template <typename T>
void MultiplyTransposed(CpuContext& cpu, const GatheredMatrix<T>& left, const MatrixView<T>& right, T* out,
                        Write write) {
  const int64_t out_rows = left.taps() * left.width();
  if (left.rows() == 0 && write == Write::kOverwrite) std::fill_n(out, out_rows * right.columns, T{0});
  if (right.size() == 0) return;
  const int64_t depth = TransposedDepth<T>();
  cpu.ParallelFor(out_rows, std::max(kRowUnit, GrainForMultiplies(right.size())), [&](const Part& part) {
    const T** pieces = part.cpu.Scratch<const T*>(left.taps() * std::min(depth, left.rows()));
    for (int64_t first = 0; first < left.rows(); first += depth) {
      const CpuContext::ScratchScope scope(part.cpu);
      const int64_t count = std::min(depth, left.rows() - first);
      left.Locate(first, count, pieces);
      const auto panels = Panels<T>::ForOneUse(part.cpu, right.Rows(first, count), 1, part.end - part.begin);
      AddTransposedBlock(pieces, count, left.width(), panels, {part.begin, part.end}, out,
                         first > 0 || write == Write::kAccumulate);
    }
  });
}

template <typename T>
void Multiply(CpuContext& cpu, const MatrixView<T>& left, const MatrixView<T>& right,
              const Panels<T>* packed_right, T* out, Write write) {
  const CpuContext::ScratchScope scope(cpu);
  if (left.column_stride != 1)
    return MultiplyTransposed(cpu, DenseRows<T>(left.Transposed()), right, out, write);
  // Packing a transposed operand would cost more than a few rows do, so it is multiplied by each as a column.
  constexpr int64_t kMostRowsAsColumns = 3;
  if (packed_right == nullptr && right.column_stride != 1 && left.rows <= kMostRowsAsColumns) {
    for (int64_t row = 0; row < left.rows; ++row)
      Multiply<T>(cpu, right.Transposed(), {left.Rows(row, 1).data, left.columns, 1}, nullptr,
                  out + row * right.columns, write);
    return;
  }
  Multiply(cpu, DenseRows<T>(left),
           packed_right ? *packed_right : Panels<T>::ForOneUse(cpu, right, 1, left.rows), out, write);
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses.
#define SCULL_INSTANTIATE(T)                                                                                \
  template void Multiply(CpuContext&, const GatheredMatrix<T>&, const Panels<T>&, const Destination<T>&);   \
  template void SumTaps(CpuContext&, const GatheredMatrix<T>&, T*, const Epilogue<T>&);                     \
  template void MultiplyTransposed(CpuContext&, const GatheredMatrix<T>&, const MatrixView<T>&, T*, Write); \
  template void Multiply(CpuContext&, const MatrixView<T>&, const MatrixView<T>&, const Panels<T>*, T*,     \
                         Write);
// NOLINTEND(bugprone-macro-parentheses)
SCULL_INSTANTIATE(float)
SCULL_INSTANTIATE(double)

}  // namespace scull::cpu
