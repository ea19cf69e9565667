#include <algorithm>

#include "kernels/portable/device.h"

namespace scull::portable {
namespace {

struct Sequence {
  int64_t begin;
  int64_t length;
};

// Those of a tensor that has a LoD or, if there are lengths, is padded.
class Sequences {
 public:
  Sequences(const KernelContext& ctx, const Tensor& tokens, const Tensor* lengths, const char* bad_length)
      : tokens_(tokens),
        numbers_(lengths != nullptr ? *lengths : OffsetsOf(ctx, tokens.lod().back())),
        steps_(lengths != nullptr ? tokens.shape()[1] : -1),
        fault_(ctx, bad_length) {}

  SCULL_ON_DEVICE int64_t token(int64_t index) const { return tokens_[index]; }

  SCULL_ON_DEVICE Sequence operator[](int64_t index) const {
    const int64_t number = numbers_[index];
    if (steps_ < 0) return {number, numbers_[index + 1] - number};
    const bool fits = number >= 0 && number <= steps_;
    if (!fits) fault_.Report(number, index, steps_);
    return {index * steps_, fits ? number : 0};
  }

 private:
  static Tensor OffsetsOf(const KernelContext& ctx, const Lod::Offsets& offsets) {
    return Tensor::Wrap({DType::kInt64, {std::ssize(offsets)}},
                        const_cast<int64_t*>(Upload<int64_t>(ctx, offsets)), nullptr, kDevice);
  }

  Integers tokens_;
  Integers numbers_;  // The lengths, or else the offsets.
  int64_t steps_;
  Fault fault_;
};

void EditDistance(KernelContext& ctx) {
  const int64_t count = ctx.Output("Out").size();
  if (Tensor* total = ctx.OptionalOutput("SequenceNum"))
    WriteFromHost<int64_t>(ctx, *total, [=](std::span<int64_t> only) { only[0] = count; });
  const Sequences hypotheses(ctx, ctx.Input("Hyps"), ctx.OptionalInput("HypsLength"),
                             "HypsLength holds {} for sequence {}, but must be from 0 to {}");
  const Sequences references(ctx, ctx.Input("Refs"), ctx.OptionalInput("RefsLength"),
                             "RefsLength holds {} for sequence {}, but must be from 0 to {}");
  const Fault is_empty(ctx, "sequence {} of Refs is empty, so its distance cannot be normalized");
  const bool normalizes = ctx.Bool("normalized");
  auto* rows = Scratch<int64_t>(ctx, ctx.Input("Refs").size() + count);
  auto* out = ctx.Output("Out").data<float>();
  // Levenshtein's table, one row at a time.
  ForEach(ctx, count, 4096, [=] SCULL_ON_DEVICE(int64_t index) {
    const Sequence to = references[index];
    const Sequence from = hypotheses[index];
    int64_t* row = rows + to.begin + index;
    for (int64_t j = 0; j <= to.length; ++j) row[j] = j;
    for (int64_t i = 0; i < from.length; ++i) {
      const int64_t token = hypotheses.token(from.begin + i);
      int64_t diagonal = row[0]++;
      for (int64_t j = 0; j < to.length; ++j) {
        const int64_t replacing = diagonal + (token == references.token(to.begin + j) ? 0 : 1);
        diagonal = row[j + 1];
        row[j + 1] = std::min(replacing, std::min(row[j], diagonal) + 1);
      }
    }
    if (normalizes && to.length == 0) return is_empty.Report(index);
    out[index] = static_cast<float>(row[to.length]) / static_cast<float>(normalizes ? to.length : 1);
  });
}

SCULL_REGISTER_KERNEL(edit_distance, kDevice, EditDistance);

}  // namespace
}  // namespace scull::portable
