#include <numeric>
#include <utility>

#include "kernels/cpu/sequence/sequences.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

struct Sequence {
  int64_t operator[](int64_t step) const { return tokens[begin + step]; }

  Integers tokens;
  int64_t begin;
  int64_t length;
};

Sequence ReadSequence(const KernelContext& ctx, Name slot, Name lengths_slot, int64_t index) {
  const Tensor& tokens = ctx.Input(slot);
  if (const Tensor* lengths = ctx.OptionalInput(lengths_slot)) {
    const int64_t steps = tokens.shape()[1];
    return {Integers(tokens), index * steps,
            ReadLength(Integers(*lengths), index, steps, lengths_slot.text())};
  }
  const Lod::Offsets& offsets = tokens.lod().back();
  return {Integers(tokens), offsets[index], offsets[index + 1] - offsets[index]};
}

// Levenshtein's table, one row at a time.
int64_t CountEdits(CpuContext& cpu, const Sequence& from, const Sequence& to) {
  const CpuContext::ScratchScope scope(cpu);
  const std::span row(cpu.Scratch<int64_t>(to.length + 1), to.length + 1);
  std::iota(row.begin(), row.end(), 0);
  for (int64_t i = 0; i < from.length; ++i) {
    int64_t diagonal = row[0]++;
    for (int64_t j = 0; j < to.length; ++j) {
      const int64_t replacing = diagonal + (from[i] == to[j] ? 0 : 1);
      diagonal = std::exchange(row[j + 1], std::min({replacing, row[j] + 1, row[j + 1] + 1}));
    }
  }
  return row.back();
}

void EditDistance(KernelContext& ctx) {
  const int64_t count = ctx.Output("Out").size();
  if (Tensor* out = ctx.OptionalOutput("SequenceNum")) *out->data<int64_t>() = count;
  for (int64_t i = 0; i < count; ++i) {
    const Sequence reference = ReadSequence(ctx, "Refs", "RefsLength", i);
    const int64_t edits = CountEdits(ctx.cpu(), ReadSequence(ctx, "Hyps", "HypsLength", i), reference);
    const int64_t divisor = ctx.Bool("normalized") ? reference.length : 1;
    SCULL_CHECK(divisor > 0, "sequence {} of Refs is empty, so its distance cannot be normalized", i);
    ctx.Output("Out").data<float>()[i] = static_cast<float>(edits) / static_cast<float>(divisor);
  }
}

SCULL_REGISTER_KERNEL(edit_distance, Device::kCpu, EditDistance);

}  // namespace
}  // namespace scull::cpu
