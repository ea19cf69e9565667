#pragma once

#include <span>

#include "kernels/cpu/integers.h"
#include "scull/op_context.h"

// What the kernels of ragged ops share.
namespace scull::cpu {

// The length of one sequence of a batch that is padded to `steps`.
inline int64_t ReadLength(const Integers& lengths, int64_t sequence, int64_t steps, const char* slot) {
  const int64_t length = lengths[sequence];
  SCULL_CHECK(length >= 0 && length <= steps, "{} holds {} for sequence {}, but must be from 0 to {}", slot,
              length, sequence, steps);
  return length;
}

// The rows of one sequence in a tensor that has a LoD, or is padded with the steps on this axis.
struct Steps {
  Steps(const KernelContext& ctx, Name slot, Name lengths, int axis, int64_t sequence) {
    const Tensor& tensor = ctx.Input(slot);
    if (const Tensor* given = ctx.OptionalInput(lengths)) {
      count = ReadLength(Integers(*given), sequence, tensor.shape()[axis], lengths.text());
      first = axis == 0 ? sequence : sequence * tensor.shape()[1];
      stride = axis == 0 ? tensor.shape()[1] : 1;
    } else {
      first = tensor.lod()[0][sequence];
      count = tensor.lod()[0][sequence + 1] - first;
    }
  }

  int64_t operator[](int64_t step) const { return first + step * stride; }

  int64_t first;
  int64_t count;
  int64_t stride = 1;
};

// Room for the offsets of that many sequences. The first is set.
inline std::span<int64_t> ScratchOffsets(CpuContext& cpu, int64_t sequences) {
  int64_t* offsets = cpu.Scratch<int64_t>(sequences + 1);
  offsets[0] = 0;
  return {offsets, offsets + sequences + 1};
}

// The first `kept_levels` of `outer`, and then `offsets`. A repeated run gets its `previous` LoD back, and so
// allocates nothing.
inline Lod MakeLod(const Lod& previous, std::span<const int64_t> offsets, const Lod& outer = {},
                   int kept_levels = 0) {
  bool is_same = previous.levels() == kept_levels + 1 && std::ranges::equal(previous.back(), offsets);
  for (int level = 0; is_same && level < kept_levels; ++level) is_same = previous[level] == outer[level];
  if (is_same) return previous;
  std::vector<Lod::Offsets> levels(kept_levels + 1);
  for (int level = 0; level < kept_levels; ++level) levels[level] = outer[level];
  levels.back().assign(offsets.begin(), offsets.end());
  return Lod(std::move(levels));
}

// Sizes a kSizedByKernel output to hold these sequences.
inline Tensor& SizeSequences(const KernelContext& ctx, Name slot, DType dtype, const Shape& row,
                             std::span<const int64_t> offsets) {
  return *ctx.SizeOutput(
      slot, {dtype, Shape{offsets.back()}.Append(row), MakeLod(ctx.Output(slot).lod(), offsets)});
}

}  // namespace scull::cpu
