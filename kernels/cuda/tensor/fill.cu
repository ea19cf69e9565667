#include "kernels/cuda/units.h"
#include "operators/tensor/attribute_values.h"

namespace scull::cuda {
namespace {

void FillAnyLike(KernelContext& ctx) {
  const Tensor& out = ctx.Output("Out");
  Fill(StreamOf(ctx), out, PatternOfNumber(ctx.Float("value"), out.dtype()));
}

void FillConstant(KernelContext& ctx) {
  const Tensor& out = ctx.Output("Out");
  Fill(StreamOf(ctx), out, PatternOfNumber(ReadFillValue(ctx), out.dtype()));
}

void FillForBatch(KernelContext& ctx) {
  const Tensor& out = ctx.Output("Out");
  Fill(StreamOf(ctx), out, PatternOfNumber(ReadSpelledValue(ctx), out.dtype()));
}

template <typename T>
void OneHot(KernelContext& ctx) {
  const T* indices = In<T>(ctx, "X");
  const Tensor& out = ctx.Output("Out");
  const int64_t depth = ctx.Int("depth");
  const bool is_strict = !ctx.Bool("allow_out_of_range");
  const FaultSite fault = StreamOf(ctx).ExpectFault("element {} of X is {}, but depth is {}");
  const uint64_t one = PatternOfNumber(1, out.dtype());
  const auto size = static_cast<int64_t>(SizeOf(out.dtype()));
  auto* bytes = Out<std::byte>(ctx, "Out");
  Fill(StreamOf(ctx), out, 0);
  ForEach(StreamOf(ctx), ctx.Input("X").size(), [=] __device__(int64_t i) {
    const bool is_inside = indices[i] >= 0 && indices[i] < depth;
    if (!is_inside && is_strict) fault.Report(i, indices[i], depth);
    for (int64_t byte = 0; byte < size && is_inside; ++byte)
      bytes[(i * depth + indices[i]) * size + byte] = static_cast<std::byte>(one >> 8 * byte);
  });
}

SCULL_REGISTER_TYPED_KERNEL(one_hot_v2, Device::kCuda, OneHot, int32_t, int64_t);
SCULL_REGISTER_KERNEL(fill_constant_batch_size_like, Device::kCuda, FillForBatch);
SCULL_REGISTER_KERNEL(fill_constant, Device::kCuda, FillConstant);
SCULL_REGISTER_KERNEL(fill_any_like, Device::kCuda, FillAnyLike);

}  // namespace
}  // namespace scull::cuda
