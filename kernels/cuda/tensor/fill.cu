#include <cmath>

#include "kernels/cuda/strided_copy.h"
#include "kernels/cuda/units.h"
#include "kernels/views.h"
#include "kernels/wrapping.h"
#include "operators/complex_dtypes.h"
#include "operators/tensor/attribute_values.h"

namespace scull::cuda {
namespace {

__device__ void Store(uint64_t pattern, int64_t size, std::byte* element) {
  for (int64_t byte = 0; byte < size; ++byte) element[byte] = static_cast<std::byte>(pattern >> 8 * byte);
}

void FillOut(const KernelContext& ctx, Number value) {
  const Tensor& out = ctx.Output("Out");
  const uint64_t pattern = PatternOfNumber(value, PartOf(out.dtype()));
  if (!IsComplex(out.dtype())) return Fill(StreamOf(ctx), out, pattern);
  const auto size = static_cast<int64_t>(SizeOf(PartOf(out.dtype())));
  auto* bytes = Elements<std::byte>(out);
  ForEach(StreamOf(ctx), 2 * out.size(),
          [=] __device__(int64_t i) { Store(i % 2 == 0 ? pattern : 0, size, bytes + i * size); });
}

void FillAnyLike(KernelContext& ctx) { FillOut(ctx, ctx.Float("value")); }
void FillConstant(KernelContext& ctx) { FillOut(ctx, ReadFillValue(ctx)); }
void FillForBatch(KernelContext& ctx) { FillOut(ctx, ReadSpelledValue(ctx)); }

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
    if (is_inside) Store(one, size, bytes + (i * depth + indices[i]) * size);
  });
}

void AssignValue(KernelContext& ctx) {
  const Tensor& out = ctx.Output("Out");
  auto* listed = ctx.cpu().Scratch<std::byte>(static_cast<int64_t>(out.byte_size()));
  ReadListedValues(ctx).Store(out.dtype(), listed);
  StreamOf(ctx).Copy(Elements<std::byte>(out), Device::kCuda, listed, Device::kCpu, out.byte_size());
}

// Paddle's steps add up their rounding errors. Unless there are none, one thread has to take them all.
template <typename T>
void Range(KernelContext& ctx) {
  const T start = *ctx.Input("Start").data<T>();
  const T step = *ctx.Input("Step").data<T>();
  const int64_t count = ctx.Output("Out").size();
  T* out = Out<T>(ctx, "Out");
  const double reach =
      std::abs(static_cast<double>(start)) + std::abs(static_cast<double>(step)) * static_cast<double>(count);
  const bool is_exact =
      std::is_integral_v<T> || (std::trunc(start) == start && std::trunc(step) == step && reach < 0x1p24);
  const int64_t stretch = is_exact ? 1 : count;
  ForEach(StreamOf(ctx), count / stretch, [=] __device__(int64_t first) {
    T next = first == 0 ? start : WrappingAdd(start, WrappingMultiply(static_cast<T>(first), step));
    for (int64_t i = first; i < first + stretch; ++i, next = WrappingAdd(next, step)) out[i] = next;
  });
}

template <typename T>
void Increment(KernelContext& ctx) {
  T step{};
  StoreNumber(ctx.Float("step"), DTypeOf<T>(), &step);
  const T* x = In<T>(ctx, "X");
  Tabulate(StreamOf(ctx), 1, Out<T>(ctx, "Out"),
           [=] __device__(int64_t i) { return WrappingAdd(x[i], step); });
}

void Eye(KernelContext& ctx) {
  const Tensor& out = ctx.Output("Out");
  const auto size = static_cast<int64_t>(SizeOf(out.dtype()));
  const int64_t columns = out.shape()[1];
  const uint64_t one = PatternOfNumber(1, out.dtype());
  auto* bytes = Out<std::byte>(ctx, "Out");
  Fill(StreamOf(ctx), out, 0);
  ForEach(StreamOf(ctx), std::min(out.shape()[0], columns),
          [=] __device__(int64_t i) { Store(one, size, bytes + i * (columns + 1) * size); });
}

void FillDiagonal(KernelContext& ctx) {
  const Tensor& out = ctx.Output("Out");
  const FilledDiagonal diagonal(ctx, out.shape());
  const auto size = static_cast<int64_t>(SizeOf(out.dtype()));
  const uint64_t value = PatternOfNumber(ctx.Float("value"), out.dtype());
  auto* bytes = Out<std::byte>(ctx, "Out");
  CopyTensor(StreamOf(ctx), ctx.Input("X"), out);
  ForEach(StreamOf(ctx), diagonal.count, [=] __device__(int64_t i) {
    if (diagonal[i] >= 0) Store(value, size, bytes + diagonal[i] * size);
  });
}

SCULL_REGISTER_KERNEL(assign_value, Device::kCuda, AssignValue);
SCULL_REGISTER_KERNEL(eye, Device::kCuda, Eye);
SCULL_REGISTER_KERNEL(fill_diagonal, Device::kCuda, FillDiagonal);
SCULL_REGISTER_TYPED_KERNEL(increment, Device::kCuda, Increment, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(range, Device::kCuda, Range, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(one_hot, Device::kCuda, OneHot, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(one_hot_v2, Device::kCuda, OneHot, int32_t, int64_t);
SCULL_REGISTER_KERNEL(fill_constant_batch_size_like, Device::kCuda, FillForBatch);
SCULL_REGISTER_KERNEL(fill_constant, Device::kCuda, FillConstant);
SCULL_REGISTER_KERNEL(fill_any_like, Device::kCuda, FillAnyLike);

}  // namespace
}  // namespace scull::cuda
