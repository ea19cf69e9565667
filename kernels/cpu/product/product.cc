#include "kernels/cpu/product/product.h"

#include "kernels/cpu/flushed_denormals.h"
#include "kernels/cpu/grain.h"

namespace scull::cpu {
namespace {

// Rows of the left operand that are located at once, and that pass over a piece of a panel while it is
// cached.
constexpr int64_t kBlockRows = 8 * kRowUnit;
// The length of that piece. At its widest it takes 96 KB, which any second-level cache holds.
constexpr int64_t kBlockDepth = 384;
constexpr int64_t kMostCachedBytes = 288 << 10;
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

template <typename T>
void MultiplyRange(CpuContext& cpu, const GatheredMatrix<T>& left, Range rows, const Panels<T>& right,
                   Range panels, const Destination<T>& out) {
  const FlushedDenormals
      flushed;  // Trained networks have dead channels, whose weights have decayed that far.
  // Blocks are as even as can be, since a short one would read the right operand again for little.
  const int64_t block_count = DivideRoundingUp(rows.end - rows.begin, kBlockRows + kRowUnit);
  const int64_t block_rows = DivideRoundingUp(rows.end - rows.begin, block_count * kRowUnit) * kRowUnit;
  const T** pieces = cpu.Scratch<const T*>(left.taps() * std::min(block_rows, rows.end - rows.begin));
  const int64_t depth = left.taps() * left.width();
  // The tiles prefetch the next panel or, once all are in the cache, the memory of the next block's results.
  constexpr int64_t kSize = sizeof(T);
  const bool is_cached = depth * right.columns() * kSize <= kMostCachedBytes;
  for (int64_t first = rows.begin; first < rows.end; first += block_rows) {
    const int64_t count = std::min(block_rows, rows.end - first);
    left.Locate(first, count, pieces);
    for (int64_t index = panels.begin; index < panels.end; ++index) {
      const auto panel = right[index];
      const int64_t offset = first * out.stride + panel.first_column;
      const int64_t size = depth * panel.stride;
      const bool streams_right = right.is_packed() && (!is_cached || first == rows.begin);
      const int64_t next_rows =
          out.stride == right.columns() ? std::min(block_rows, rows.end - first - count) : 0;
      Prefetch prefetch;
      if (streams_right) {
        prefetch = {panel.data + size, size * kSize};
      } else if (next_rows > 0) {
        prefetch = {out.first + (first + count) * out.stride + next_rows * panel.first_column,
                    next_rows * panel.columns * kSize};
      }
      MultiplyInDepthBlocks<T>(right.microkernel(),
                               {.left = pieces,
                                .left_pitch = count,
                                .taps = left.taps(),
                                .depth = left.width(),
                                .right = panel.data,
                                .right_stride = panel.stride,
                                .out = out.first + offset,
                                .out_stride = out.stride,
                                .rows = count,
                                .columns = panel.columns,
                                .accumulate = out.write == Write::kAccumulate,
                                .epilogue = out.epilogue.At(panel.first_column, offset),
                                .prefetch = prefetch},
                               streams_right);
    }
  }
}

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
  // Each thread reads all of the operand that is not divided, so that is the smaller.
  const bool has_even_shares = right.count() % cpu.threads() == 0 || right.count() >= 8 * cpu.threads();
  if (right.count() > 1 &&
      (rows < kRowUnit * cpu.threads() || (2 * rows < right.columns() && has_even_shares))) {
    const int64_t grain = GrainForMultiplies(rows * depth * right[0].columns);
    cpu.ParallelFor(right.count(), grain, [&](const Part& part) {
      MultiplyRange(part.cpu, left, {0, rows}, right, {part.begin, part.end}, out);
    });
  } else {
    cpu.ParallelFor(rows, GrainForMultiplies(depth * right.columns()), [&](const Part& part) {
      MultiplyRange(part.cpu, left, {part.begin, part.end}, right, {0, right.count()}, out);
    });
  }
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
