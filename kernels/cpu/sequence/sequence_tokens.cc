#include "kernels/cpu/sequence/sequences.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// Calls keep(begin, end, to) on each innermost sequence,
// which copies some of its tokens and returns their end.
template <typename T, typename Keep>
const Tensor& FilterSequences(const KernelContext& ctx, const Tensor& input, Name slot, const Keep& keep) {
  const Lod& lod = input.lod();
  const T* tokens = input.data<T>();
  T* kept = ctx.cpu().Scratch<T>(input.size());
  const std::span offsets = ScratchOffsets(ctx.cpu(), std::ssize(lod.back()) - 1);
  for (size_t i = 1; i < offsets.size(); ++i)
    offsets[i] = keep(tokens + lod.back()[i - 1], tokens + lod.back()[i], kept + offsets[i - 1]) - kept;
  Tensor& out = *ctx.SizeOutput(
      slot,
      {input.dtype(), {offsets.back(), 1}, MakeLod(ctx.Output(slot).lod(), offsets, lod, lod.levels() - 1)});
  std::copy_n(kept, out.size(), out.data<T>());
  return out;
}

template <typename T>
void SequenceErase(KernelContext& ctx) {
  const auto erased = ctx.Ints("tokens");
  FilterSequences<T>(ctx, ctx.Input("X"), "Out", [&](const T* begin, const T* end, T* to) {
    return std::copy_if(begin, end, to,
                        [&](T token) { return std::ranges::find(erased, token) == erased.end(); });
  });
}

template <typename T>
void CtcAlign(KernelContext& ctx) {
  const auto align = [blank = ctx.Int("blank"), merges = ctx.Bool("merge_repeated")](const T* begin,
                                                                                     const T* end, T* to) {
    for (const T* token = begin; token != end; ++token) {
      if (*token != blank && !(merges && token != begin && *token == token[-1])) *to++ = *token;
    }
    return to;
  };
  const Tensor& input = ctx.Input("Input");
  Tensor* output_length = ctx.OptionalOutput("OutputLength");
  T* counts = output_length != nullptr ? output_length->data<T>() : nullptr;
  if (ctx.OptionalInput("InputLength") == nullptr) {
    const Lod::Offsets& offsets = FilterSequences<T>(ctx, input, "Output", align).lod()[0];
    for (size_t i = 1; counts != nullptr && i < offsets.size(); ++i)
      counts[i - 1] = static_cast<T>(offsets[i] - offsets[i - 1]);
    return;
  }
  const Integers lengths(ctx.Input("InputLength"));
  const int64_t steps = input.shape()[1];
  const T* tokens = input.data<T>();
  T* out = ctx.SizeOutput("Output", {input.dtype(), input.shape()})->data<T>();
  for (int64_t i = 0; i < input.shape()[0]; ++i, tokens += steps, out += steps) {
    T* end = align(tokens, tokens + ReadLength(lengths, i, steps, "InputLength"), out);
    std::fill(end, out + steps, static_cast<T>(ctx.Int("padding_value")));
    if (counts != nullptr) counts[i] = static_cast<T>(end - out);
  }
}

SCULL_REGISTER_TYPED_KERNEL(sequence_erase, Device::kCpu, SequenceErase, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(ctc_align, Device::kCpu, CtcAlign, int32_t, int64_t);

}  // namespace
}  // namespace scull::cpu
