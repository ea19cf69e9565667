#include "kernels/cpu/product/sliding_product.h"
#include "kernels/cpu/sequence/context_matrix.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

std::shared_ptr<const void> PackFilter(const PrepareContext& ctx) {
  const Tensor* filter = ctx.Constant("Filter");
  if (filter == nullptr || filter->rank() != 2) return nullptr;
  if (filter->dtype() == DType::kFloat32) return Panels<float>::ForKeeping(AsMatrix<float>(*filter), 1);
  return Panels<double>::ForKeeping(AsMatrix<double>(*filter), 1);
}

template <typename T>
Panels<T> FilterPanels(const KernelContext& ctx, int64_t rows) {
  const auto* packed = ctx.Prepared<Panels<T>>();
  return packed ? *packed : Panels<T>::ForOneUse(ctx.cpu(), AsMatrix<T>(ctx.Input("Filter")), 1, rows);
}

template <typename T>
void SequenceConv(KernelContext& ctx) {
  const ContextWindow window(ctx);
  Multiply(ctx.cpu(), ContextMatrix(window, ctx.Input("X").lod(), ForwardSource<T>(ctx, window)),
           FilterPanels<T>(ctx, window.rows), ctx.Output("Out").data<T>(), Write::kOverwrite);
}

// Words repeat, so each distinct row is multiplied once for each tap, and the windows only add up the
// products. That pays if the distinct rows, with the row of zeros, are no more than this.
int64_t MostDistinctRows(const ContextWindow& window) {
  constexpr int64_t kMostProducts = 1 << 22;  // Beyond this many, they outgrow the last-level cache.
  return std::min(window.rows * 2 / 3, kMostProducts / window.taps / window.out_width);
}

template <typename T>
void FusedSequenceConv(KernelContext& ctx) {
  const ContextWindow window(ctx);
  const Lod& lod = ctx.Input("X").lod();
  const Tensor* bias = ctx.OptionalInput("Bias");
  const Epilogue<T> epilogue{
      .bias = bias == nullptr ? nullptr : bias->data<T>(),
      .activation = {ctx.Bool("@relu") ? Activation::Kind::kRelu : Activation::Kind::kNone}};
  T* out = ctx.Output("Out").data<T>();
  WindowSource<T> source = ForwardSource<T>(ctx, window);

  if (const Tensor* index = ctx.OptionalInput("Index"); index != nullptr && window.in_width > 0) {
    source.index = index->data<int64_t>();
    // Room for the most, so that other words in the same shape allocate nothing.
    T* products = ctx.cpu().Scratch<T>(MostDistinctRows(window) * window.taps * window.out_width);
    if (const int64_t rows = source.index[window.rows] + 1; rows <= MostDistinctRows(window)) {
      const Panels<T> filter = FilterPanels<T>(ctx, window.rows);
      const int64_t tap_stride = rows * window.out_width;
      for (int64_t tap = 0; tap < window.taps; ++tap) {
        const Panels<T> weights = filter.FromRow(tap * window.in_width);
        Multiply<T>(ctx.cpu(), {source.rows, rows, window.in_width}, {}, &weights,
                    products + tap * tap_stride, Write::kOverwrite);
      }
      const T* of_zeros = products + (rows - 1) * window.out_width;
      return SumTaps(
          ctx.cpu(),
          ContextMatrix<T>(window, lod, {products, window.out_width, of_zeros, 0, source.index, tap_stride}),
          out, epilogue);
    }
  }
  const ContextMatrix windows(window, lod, source);
  if constexpr (std::is_same_v<T, float>) {
    const MatrixView<T> first_tap{ctx.Input("Filter").data<T>(), window.in_width, window.out_width};
    if (ctx.Bool("@winograd") &&
        TrySlidingProduct(ctx.cpu(), windows, std::ssize(lod.back()) - 1, first_tap, out, epilogue))
      return;
  }
  Multiply(ctx.cpu(), windows, FilterPanels<T>(ctx, window.rows), out, Write::kOverwrite, epilogue);
}

SCULL_REGISTER_TYPED_KERNEL(sequence_conv, Device::kCpu, SequenceConv, float, double)
    .Priority(kTuned)
    .Prepare(PackFilter);
SCULL_REGISTER_TYPED_KERNEL(private_sequence_conv, Device::kCpu, FusedSequenceConv, float, double)
    .Priority(kTuned)
    .Prepare(PackFilter);

}  // namespace
}  // namespace scull::cpu
