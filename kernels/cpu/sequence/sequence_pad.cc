#include "kernels/cpu/grain.h"
#include "kernels/cpu/simd/copies.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// Where a sequence lies, in bytes.
struct Stretch {
  int64_t packed;
  int64_t padded;
  int64_t size;
  int64_t padding;
};

template <typename Visitor>
void ForEachSequence(const KernelContext& ctx, const Tensor& padded, const Visitor& visit) {
  if (padded.size() == 0) return;
  const Lod::Offsets& offsets = ctx.Input("X").lod().back();
  const int64_t stride = static_cast<int64_t>(padded.byte_size()) / padded.shape()[0];
  const int64_t row = stride / padded.shape()[1];
  ctx.cpu().ParallelFor(padded.shape()[0], GrainForBytes(stride), [&](const Part& part) {
    for (int64_t i = part.begin; i < part.end; ++i) {
      const int64_t size = (offsets[i + 1] - offsets[i]) * row;
      visit(Stretch{offsets[i] * row, i * stride, size, stride - size});
    }
  });
}

void SequencePad(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Tensor& pad = ctx.Input("PadValue");
  const auto pad_size = static_cast<int64_t>(pad.byte_size());
  const bool is_element = pad.size() == 1 && pad_size <= 8;
  Tensor& out = ctx.Output("Out");
  ForEachSequence(ctx, out, [&](const Stretch& at) {
    std::byte* padding = std::copy_n(x.bytes() + at.packed, at.size, out.bytes() + at.padded);
    if (at.padding == 0) return;
    if (is_element) return RepeatAlongRows({pad.bytes()}, pad_size, padding, 1, at.padding);
    CopyRows({pad.bytes()}, {padding, pad_size}, at.padding / pad_size, pad_size);
  });
  if (Tensor* lengths = ctx.OptionalOutput("Length")) {
    const Lod::Offsets& offsets = x.lod().back();
    std::transform(offsets.begin() + 1, offsets.end(), offsets.begin(), lengths->data<int64_t>(),
                   std::minus());
  }
}

void SequencePadGrad(KernelContext& ctx) {
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  std::byte* x_grad = ctx.Output("X@GRAD").bytes();
  ForEachSequence(ctx, out_grad, [&](const Stretch& at) {
    std::copy_n(out_grad.bytes() + at.padded, at.size, x_grad + at.packed);
  });
}

SCULL_REGISTER_KERNEL(sequence_pad, Device::kCpu, SequencePad);
SCULL_REGISTER_KERNEL(sequence_pad_grad, Device::kCpu, SequencePadGrad);

}  // namespace
}  // namespace scull::cpu
