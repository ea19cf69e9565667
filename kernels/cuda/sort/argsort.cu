#include "kernels/axis_split.h"
#include "kernels/cuda/sort/sort_rows.h"
#include "kernels/cuda/transpose.h"

namespace scull::cuda {
namespace {

// Strided lanes are copied to rows, and their results back.
template <typename T>
void SortLanes(const KernelContext& ctx, const T* x, T* out, int64_t axis, bool descending) {
  using Key = SortKey<T>;
  Stream& stream = StreamOf(ctx);
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), axis);
  const Rows<Key> lanes{.elements = reinterpret_cast<const Key*>(x),
                        .count = split.lanes(),
                        .length = split.length,
                        .kept = SplitAt(ctx.Output("Out").shape(), axis).length,
                        .is_float = std::floating_point<T>,
                        .descending = descending,
                        .out = reinterpret_cast<Key*>(out),
                        .indices = Out<int64_t>(ctx, "Indices")};
  if (split.inner == 1) return SortRows(stream, lanes);

  Key* transposed = stream.Scratch<Key>(split.size());
  Transpose(stream, lanes.elements, split.outer, split.length, split.inner, transposed);
  Rows<Key> rows = lanes;
  rows.elements = transposed;
  rows = SortIntoScratch(stream, rows);
  Transpose(stream, rows.out, split.outer, split.inner, rows.kept, lanes.out);
  Transpose(stream, rows.indices, split.outer, split.inner, rows.kept, lanes.indices);
}

template <typename T>
void Argsort(KernelContext& ctx) {
  SortLanes(ctx, In<T>(ctx, "X"), Out<T>(ctx, "Out"), ctx.Int("axis"), ctx.Bool("descending"));
}

template <typename T>
void ArgsortAsInt32(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const int64_t size = ctx.Input("X").size();
  const T* x = In<T>(ctx, "X");
  auto* wide = stream.Scratch<int32_t>(size);
  auto* sorted = stream.Scratch<int32_t>(size);
  Tabulate(stream, size, wide, [=] __device__(int64_t i) { return int32_t{x[i]}; });
  SortLanes<int32_t>(ctx, wide, sorted, ctx.Int("axis"), ctx.Bool("descending"));
  Tabulate(stream, size, Out<T>(ctx, "Out"), [=] __device__(int64_t i) { return static_cast<T>(sorted[i]); });
}

template <typename T>
void TopK(KernelContext& ctx) {
  SortLanes(ctx, In<T>(ctx, "X"), Out<T>(ctx, "Out"), ctx.Int("axis"), ctx.Bool("largest"));
}

SCULL_REGISTER_TYPED_KERNEL(argsort, Device::kCuda, Argsort, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(argsort, Device::kCuda, ArgsortAsInt32, uint8_t, int8_t, int16_t);
SCULL_REGISTER_TYPED_KERNEL(top_k_v2, Device::kCuda, TopK, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::cuda
