#include "kernels/cpu/recurrent/sweep.h"

namespace scull::cpu {
namespace {

template <typename T>
void Project(const Projection<T>& projection, const T* row, T* out) {
  const MatrixView<T>& matrix = projection.matrix;
  for (int64_t column = 0; column < matrix.columns; ++column) {
    double sum = projection.bias == nullptr ? 0 : projection.bias[column];
    for (int64_t i = 0; i < matrix.rows; ++i)
      sum += double{row[i]} * matrix.data[i * matrix.row_stride + column * matrix.column_stride];
    out[column] = static_cast<T>(sum);
  }
}

// `from_state` is room for all blocks.
template <typename T>
void Advance(const Sweep<T>& sweep, const T* from_input, T* from_state, T* hidden, T* memory) {
  const Cell<T>& cell = sweep.cell;
  const int64_t width = cell.width;
  const auto sum = [&](int64_t block, int64_t i) {
    return from_input[block * width + i] + from_state[block * width + i];
  };
  const auto gate = [&](int64_t block, int64_t i, T extra = 0) {
    return cell.Apply(cell.gate, sum(block, i) + extra);
  };
  const auto peephole = [&](int64_t index, int64_t i) {
    return cell.peepholes == nullptr ? 0 : cell.peepholes[index * width + i] * memory[i];
  };
  Project(sweep.of_state, hidden, from_state);
  if (cell.kind == CellKind::kGruResetBefore) {
    for (int64_t i = 0; i < width; ++i) memory[i] = gate(1, i) * hidden[i];
    Project(sweep.of_reset_state, memory, from_state + 2 * width);
  }
  for (int64_t i = 0; i < width; ++i) {
    if (cell.kind == CellKind::kPlain) {
      hidden[i] = cell.Apply(cell.candidate, sum(0, i));
    } else if (cell.kind == CellKind::kLstm) {
      const T added = cell.Apply(cell.candidate, sum(cell.blocks.candidate, i)) *
                      gate(cell.blocks.input, i, peephole(0, i));
      memory[i] = memory[i] * gate(cell.blocks.forget, i, peephole(1, i)) + added;
      hidden[i] = gate(3, i, peephole(2, i)) * cell.Apply(cell.memory, memory[i]);
    } else {
      if (cell.kind == CellKind::kGru) from_state[2 * width + i] *= gate(0, i);
      const T update = gate(cell.kind == CellKind::kGru ? 1 : 0, i);
      const T kept = cell.update_keeps_old_state ? update : 1 - update;
      hidden[i] = kept * hidden[i] + (1 - kept) * cell.Apply(cell.candidate, sum(2, i));
    }
  }
}

template <typename T>
void Follow(CpuContext& cpu, const Sweep<T>& sweep, const Sequence& sequence) {
  const CpuContext::ScratchScope scope(cpu);
  const int64_t width = sweep.cell.width;
  T* projected = cpu.Scratch<T>(sweep.cell.CountBlocks() * width);
  T* from_state = cpu.Scratch<T>(sweep.cell.CountBlocks() * width);
  T* hidden = cpu.Scratch<T>(width);
  T* memory = cpu.Scratch<T>(width);
  sweep.hidden.Start(sequence.index, width, hidden);
  sweep.memory.Start(sequence.index, width, memory);
  for (int64_t step = 0; step < sequence.length; ++step) {
    const int64_t row = sweep.RowOf(sequence, step);
    Project(sweep.of_input, sweep.InputAt(row), projected);
    Advance(sweep, sweep.of_input.is_present() ? projected : sweep.InputAt(row), from_state, hidden, memory);
    sweep.hidden.Record(row, width, hidden);
    sweep.memory.Record(row, width, memory);
  }
  sweep.hidden.Finish(sequence.index, width, hidden);
  sweep.memory.Finish(sequence.index, width, memory);
}

}  // namespace

template <typename T>
void RunReferenceSweeps(CpuContext& cpu, std::span<const Sweep<T>> sweeps, std::span<Sequence> sequences) {
  for (const Sweep<T>& sweep : sweeps) {
    for (const Sequence& sequence : sequences) Follow(cpu, sweep, sequence);
  }
}

template void RunReferenceSweeps(CpuContext&, std::span<const Sweep<float>>, std::span<Sequence>);
template void RunReferenceSweeps(CpuContext&, std::span<const Sweep<double>>, std::span<Sequence>);

}  // namespace scull::cpu
