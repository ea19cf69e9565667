#include "kernels/cpu/integer/word_product.h"

#include <array>
#include <optional>

#include "kernels/cpu/flushed_denormals.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/product/caching.h"
#include "kernels/cpu/work_sharing.h"

namespace scull::cpu {
namespace {

// Rows that are located at once, and that pass over a panel while it is cached.
constexpr int64_t kMostBlockRows = 9 * kRowUnit;
// Sums that wait for their requantization, in the first-level cache: kRowUnit rows of the widest panel.
constexpr int64_t kStripSums = kRowUnit * 64;

// One thread's work on a product, in pieces that are each a block of rows times a panel.
class Worker {
 public:
  Worker(CpuContext& cpu, const WordRows& left, const WordPanels& right, const Requantization& out,
         int64_t block_rows)
      : cpu_(cpu), left_(left), right_(right), out_(out), block_rows_(block_rows) {}

  void Compute(int64_t block, int64_t index) {
    const int64_t first = block * block_rows_;
    const int64_t rows = std::min(block_rows_, left_.rows() - first);
    if (block != located_block_) Locate(block, rows);
    const WordPanels::Panel& panel = right_.panels()[index];
    const int64_t stride = panel.vectors * right_.dots().lanes;
    const int64_t strip_rows = kStripSums / stride / kRowUnit * kRowUnit;
    const Prefetch upcoming = Foresee(index, first + rows);
    const int64_t bytes_per_row = upcoming.bytes == 0 ? 0 : upcoming.bytes / rows + 1;
    for (int64_t row = 0; row < rows; row += strip_rows) {
      const int64_t count = std::min(strip_rows, rows - row);
      right_.dots().multiply({.left = located_.rows + row,
                              .rows = count,
                              .taps = left_.taps(),
                              .words = right_.words(),
                              .right = panel.words,
                              .vectors = panel.vectors,
                              .sums = sums_.data(),
                              .prefetch = Share(upcoming, row * bytes_per_row, count * bytes_per_row),
                              .row_starts = row_starts_ + row});
      const float* steps = located_.steps == nullptr ? nullptr : located_.steps + row;
      Requantize(Terms<int32_t>{sums_.data(), count, panel.columns, stride, 1, steps},
                 out_.At(first + row, panel.first_column));
    }
  }

 private:
  static Prefetch Share(const Prefetch& whole, int64_t start, int64_t bytes) {
    if (start >= whole.bytes) return {};
    return {static_cast<const std::byte*>(whole.first) + start, bytes};
  }

  void Locate(int64_t block, int64_t rows) {
    streams_right_ = located_block_ < 0 || right_.byte_size() > kMostCachedBytes;
    located_block_ = block;
    scope_.emplace(cpu_);
    located_ = left_.Locate(cpu_, block * block_rows_, rows);
    row_starts_ = cpu_.Scratch<int32_t>(rows);
    if (right_.dots().is_crossed())
      right_.dots().start_rows(located_.rows, rows, right_.words(), row_starts_);
  }

  // While a panel is in use, its tiles prefetch the next. Once all are in the cache, the panels take turns
  // with the next block's floats: those that it reads, and those that it writes.
  Prefetch Foresee(int64_t index, int64_t next_row) const {
    const std::span<const WordPanels::Panel> panels = right_.panels();
    const int64_t count = std::ssize(panels);
    if (streams_right_ && index + 1 < count) {
      const int64_t words = panels[index + 1].words - panels[index].words;
      return {panels[index + 1].words, words * int64_t{sizeof(Word)}};
    }
    const int64_t rows = std::min(block_rows_, left_.rows() - next_row);
    if (rows == 0) return {};
    if (streams_right_) return left_.Foresee(next_row, rows);
    if (index % 2 == 1 && out_.floats == nullptr) return {};
    const Prefetch whole = index % 2 == 0 ? left_.Foresee(next_row, rows)
                                          : Prefetch{out_.floats + next_row * out_.stride,
                                                     rows * out_.stride * int64_t{sizeof(float)}};
    const int64_t share = whole.bytes / ((count + 1 - index % 2) / 2);
    return Share(whole, index / 2 * share, share);
  }

  alignas(64) std::array<int32_t, kStripSums> sums_;
  CpuContext& cpu_;
  const WordRows& left_;
  const WordPanels& right_;
  const Requantization& out_;
  int64_t block_rows_;
  int64_t located_block_ = -1;
  WordRows::Block located_{};
  int32_t* row_starts_ = nullptr;
  std::optional<CpuContext::ScratchScope> scope_;  // That of the located block.
  bool streams_right_ = true;
  FlushedDenormals flushed_;
};

// The blocks are as even as can be, since a short one would read the right operand again for little. If that
// is cached, they are short enough that the next one's floats fit beside it. Their number is a multiple of
// `parts`.
int64_t ChooseBlockRows(int64_t rows, int64_t parts, const WordPanels& right, const Requantization& out) {
  const bool is_short =
      right.byte_size() <= kMostCachedBytes && out.floats != nullptr && right.columns() >= 64;
  const int64_t blocks = DivideRoundingUp(rows, (is_short ? 4 * kRowUnit : kMostBlockRows) * parts) * parts;
  const int64_t unit = blocks == parts ? kRowUnit / 4 : kRowUnit;
  return DivideRoundingUp(rows, blocks * unit) * unit;
}

}  // namespace

void Multiply(CpuContext& cpu, const WordRows& left, const WordPanels& right, const Requantization& out) {
  const int64_t rows = left.rows();
  if (rows == 0) return;
  const int64_t panels = std::ssize(right.panels());
  const auto words = static_cast<int64_t>(right.byte_size() / sizeof(Word));
  const int parts = cpu.CountParts(rows * panels, GrainForMultiplies(words / panels));
  // Each thread reads all of the operand that is not divided, so that is the smaller.
  const bool divides_panels =
      panels >= parts && (rows < kRowUnit * parts || (rows <= kMostBlockRows && rows < right.columns()));
  const int64_t block_rows = ChooseBlockRows(rows, divides_panels ? 1 : parts, right, out);
  const int64_t blocks = DivideRoundingUp(rows, block_rows);
  if (parts == 1) {
    Worker worker(cpu, left, right, out, block_rows);
    for (int64_t block = 0; block < blocks; ++block) {
      for (int64_t panel = 0; panel < panels; ++panel) worker.Compute(block, panel);
    }
    return;
  }
  const CpuContext::ScratchScope scope(cpu);
  const SharedItems items(cpu, blocks * panels, parts);
  cpu.ParallelFor(parts, 1, [&](const Part& part) {
    Worker worker(part.cpu, left, right, out, block_rows);
    items.WorkAs(part.index, [&](int64_t item) { worker.Compute(item / panels, item % panels); });
  });
}

}  // namespace scull::cpu
