#include "kernels/cpu/recurrent/sweep.h"

#include <memory>

#include "kernels/cpu/grain.h"
#include "kernels/cpu/product/product.h"
#include "scull/shape.h"

namespace scull::cpu {
namespace {

// The input is projected for as many steps at once as have this many rows. That is a product at full speed,
// whose result is still in the cache when those steps read it.
constexpr int64_t kProjectedRows = 8 * kRowUnit;

class ListedRows final : public GatheredMatrix<float> {
 public:
  ListedRows(const float* const* rows, int64_t count, int64_t width)
      : GatheredMatrix(count, 1, width), rows_(rows) {}

  void Locate(int64_t first, int64_t count, const float** pieces) const override {
    std::copy_n(rows_ + first, count, pieces);
  }

 private:
  const float* const* rows_;
};

void Project(CpuContext& cpu, const Projection<float>& projection, const float* const* rows, int64_t count,
             float* out) {
  Multiply<float>(cpu, ListedRows(rows, count, projection.matrix.rows), *projection.packed, out,
                  Write::kOverwrite, {.bias = projection.bias});
}

const float* const* ListRows(CpuContext& cpu, const float* matrix, int64_t count, int64_t width) {
  const float** rows = cpu.Scratch<const float*>(count);
  for (int64_t row = 0; row < count; ++row) rows[row] = matrix + row * width;
  return rows;
}

// Steps sequences together. They come longest first, so those that have not ended are the first rows.
class Group {
 public:
  Group(CpuContext& cpu, const Sweep<float>& sweep, std::span<const Sequence> sequences)
      : cpu_(cpu),
        sweep_(sweep),
        sequences_(sequences),
        width_(sweep.cell.width),
        step_{.rows = std::ssize(sequences),
              .from_input = nullptr,
              .from_state = NewMatrix(std::ssize(sequences), sweep.of_state.matrix.columns),
              .from_reset_state = NewMatrix(std::ssize(sequences), width_),
              .hidden = NewMatrix(std::ssize(sequences), width_),
              .memory = NewMatrix(std::ssize(sequences), width_)},
        hidden_rows_(ListRows(cpu, step_.hidden, step_.rows, width_)),
        memory_rows_(ListRows(cpu, step_.memory, step_.rows, width_)),
        inputs_(cpu.Scratch<const float*>(kProjectedRows + step_.rows)),
        projected_(NewMatrix(kProjectedRows + step_.rows, sweep.of_input.matrix.columns)) {}

  void Run() {
    for (int64_t i = 0; i < std::ssize(sequences_); ++i) {
      sweep_.hidden.Start(sequences_[i].index, width_, step_.hidden + i * width_);
      sweep_.memory.Start(sequences_[i].index, width_, step_.memory + i * width_);
    }
    for (int64_t time = 0; time < sequences_[0].length;) {
      for (const int64_t end = LayOutInputs(time); time < end; ++time) TakeStep(time);
    }
    for (int64_t i = 0; i < std::ssize(sequences_); ++i) {
      sweep_.hidden.Finish(sequences_[i].index, width_, step_.hidden + i * width_);
      sweep_.memory.Finish(sequences_[i].index, width_, step_.memory + i * width_);
    }
  }

 private:
  float* NewMatrix(int64_t rows, int64_t columns) const {
    return cpu_.Scratch<float>(Shape{rows, columns}.Count());
  }

  // Lists what the input contributes to the next steps, and returns the time at which they end.
  int64_t LayOutInputs(int64_t time) {
    int64_t count = 0;
    for (; time < sequences_[0].length && count < kProjectedRows; ++time) {
      for (const Sequence& sequence : sequences_) {
        if (sequence.length <= time) break;
        inputs_[count++] = sweep_.InputAt(sweep_.RowOf(sequence, time));
      }
    }
    if (sweep_.of_input.is_present()) {
      Project(cpu_, sweep_.of_input, inputs_, count, projected_);
      for (int64_t i = 0; i < count; ++i) inputs_[i] = projected_ + i * sweep_.of_input.matrix.columns;
    }
    step_.from_input = inputs_;
    return time;
  }

  void TakeStep(int64_t time) {
    while (sequences_[step_.rows - 1].length <= time) --step_.rows;
    Project(cpu_, sweep_.of_state, hidden_rows_, step_.rows, step_.from_state);
    if (sweep_.of_reset_state.is_present()) {
      cells_.reset(sweep_.cell, step_);
      Project(cpu_, sweep_.of_reset_state, memory_rows_, step_.rows, step_.from_reset_state);
    }
    cells_.advance(sweep_.cell, step_);
    for (int64_t i = 0; i < step_.rows; ++i) {
      const int64_t row = sweep_.RowOf(sequences_[i], time);
      sweep_.hidden.Record(row, width_, hidden_rows_[i]);
      sweep_.memory.Record(row, width_, memory_rows_[i]);
    }
    step_.from_input += step_.rows;
  }

  const TunedCells& cells_ = TunedCells::Get();
  CpuContext& cpu_;
  const Sweep<float>& sweep_;
  std::span<const Sequence> sequences_;
  int64_t width_;
  Step step_;
  const float* const* hidden_rows_;
  const float* const* memory_rows_;
  const float** inputs_;
  float* projected_;
};

// A copy of the sweeps in which weights that were not packed with the plan are packed into scratch memory.
const Sweep<float>* WithPanels(CpuContext& cpu, std::span<const Sweep<float>> sweeps, int64_t rows) {
  auto* copies = cpu.Scratch<Sweep<float>>(std::ssize(sweeps));
  std::ranges::uninitialized_copy(sweeps, std::span(copies, sweeps.size()));
  for (Sweep<float>& sweep : std::span(copies, sweeps.size())) {
    for (Projection<float>* projection : {&sweep.of_input, &sweep.of_state, &sweep.of_reset_state}) {
      if (!projection->is_present() || projection->packed != nullptr) continue;
      projection->packed = std::construct_at(cpu.Scratch<Panels<float>>(1),
                                             Panels<float>::ForOneUse(cpu, projection->matrix, 1, rows));
    }
  }
  return copies;
}

}  // namespace

// Threads take whole sweeps, or groups of sequences, so they do not meet until the end. Only a lone sequence
// in one direction leaves the threads to the products.
void RunTunedSweeps(CpuContext& cpu, std::span<const Sweep<float>> sweeps, std::span<Sequence> sequences) {
  if (sequences.empty()) return;
  const CpuContext::ScratchScope scope(cpu);
  std::ranges::sort(sequences, [](const Sequence& a, const Sequence& b) {
    return a.length != b.length ? a.length > b.length : a.index < b.index;
  });
  int64_t rows = 0;
  for (const Sequence& sequence : sequences) rows += sequence.length;
  const Sweep<float>* packed = WithPanels(cpu, sweeps, rows);

  const int64_t count = std::ssize(sequences);
  const int64_t grain =
      GrainForMultiplies(sweeps[0].of_input.matrix.size() + sweeps[0].of_state.matrix.size());
  const int64_t threads = cpu.CountParts(rows * std::ssize(sweeps), grain);
  const int64_t groups = std::clamp<int64_t>(threads / std::ssize(sweeps), 1, count);
  const int64_t tasks = groups * std::ssize(sweeps);
  cpu.ParallelFor(tasks, threads > 1 ? 1 : tasks, [&](const Part& part) {
    for (int64_t task = part.begin; task < part.end; ++task) {
      const CpuContext::ScratchScope task_scope(part.cpu);
      // Dealt out in turn, so that each group gets its share of long ones.
      auto* members = part.cpu.Scratch<Sequence>(DivideRoundingUp(count, groups));
      size_t size = 0;
      for (int64_t i = task % groups; i < count; i += groups) members[size++] = sequences[i];
      Group(part.cpu, packed[task / groups], {members, size}).Run();
    }
  });
}

}  // namespace scull::cpu
