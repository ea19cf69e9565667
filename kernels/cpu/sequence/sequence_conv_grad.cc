#include "kernels/cpu/sequence/context_matrix.h"
#include "kernels/cpu/sequence/sequence_conv_reference.h"
#include "kernels/cpu/sequence/sequence_conv_sparse_grad.h"
#include "kernels/cpu/simd/matrices.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// Sums the gradient rows of all windows whose `tap` reads a padding row, into that row of `sums`.
template <typename T>
void SumByPaddingRow(const KernelContext& ctx, const ContextWindow& window, int64_t tap, T* sums) {
  const Lod::Offsets& offsets = ctx.Input("X").lod().back();
  const T* out_grad = ctx.Input("Out@GRAD").data<T>();
  for (size_t sequence = 0; sequence + 1 < offsets.size(); ++sequence) {
    const int64_t length = offsets[sequence + 1] - offsets[sequence];
    for (int64_t step = 0; step < length; ++step) {
      const int64_t position = step + window.start + tap;
      if (position >= 0 && position < length) continue;
      const T* terms = out_grad + (offsets[sequence] + step) * window.out_width;
      T* sum = sums + window.PaddingRow(position, length) * window.out_width;
      std::transform(terms, terms + window.out_width, sum, sum, std::plus());
    }
  }
}

template <typename T>
void PaddingGrad(const KernelContext& ctx, const ContextWindow& window, const MatrixView<T>& first_tap,
                 Tensor& grad) {
  std::fill_n(grad.data<T>(), grad.size(), T{0});
  if (!window.trainable) return;
  const int64_t rows = grad.shape()[0];
  T* sums = ctx.cpu().Scratch<T>(rows * window.out_width);
  for (int64_t tap = 0; tap < window.taps; ++tap) {
    std::fill_n(sums, rows * window.out_width, T{0});
    SumByPaddingRow(ctx, window, tap, sums);
    Multiply<T>(ctx.cpu(), {sums, rows, window.out_width}, first_tap.Next(tap), nullptr, grad.data<T>(),
                Write::kAccumulate);
  }
}

template <typename T>
void DenseGrads(const KernelContext& ctx, const ContextWindow& window, const MatrixView<T>& first_tap) {
  const Lod& lod = ctx.Input("X").lod();
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  if (Tensor* grad = ctx.OptionalOutput("X@GRAD")) {
    Multiply(ctx.cpu(),
             ContextMatrix(window, lod, PaddedWithZeros<T>(ctx.cpu(), out_grad), Direction::kBackward),
             Panels<T>::ForOneUse(ctx.cpu(), first_tap, window.taps, window.rows), grad->data<T>(),
             Write::kOverwrite);
  }
  if (Tensor* grad = ctx.OptionalOutput("Filter@GRAD")) {
    MultiplyTransposed(ctx.cpu(), ContextMatrix(window, lod, ForwardSource<T>(ctx, window)),
                       AsMatrix<T>(out_grad), grad->data<T>(), Write::kOverwrite);
  }
}

template <typename T>
void SequenceConvGrad(KernelContext& ctx) {
  const ContextWindow window(ctx);
  const Tensor& filter = ctx.Input("Filter");
  if (filter.size() == 0) return ReferenceSequenceConvGrad<T>(ctx);
  Tensor* padding_grad = ctx.OptionalOutput("PaddingData@GRAD");
  const bool is_done = TrySparseSequenceConvGrad<T>(ctx, window);
  if (is_done && padding_grad == nullptr) return;

  // Below, zeros stand in for terms that do not exist. Times an infinite weight, they would give NaN.
  if (!Matrices<T>::Get().is_finite(filter.data<T>(), filter.size()))
    return ReferenceSequenceConvGrad<T>(ctx);
  const auto first_tap = MatrixView<T>{filter.data<T>(), window.in_width, window.out_width}.Transposed();
  if (!is_done) DenseGrads(ctx, window, first_tap);
  if (padding_grad != nullptr) PaddingGrad(ctx, window, first_tap, *padding_grad);
}

SCULL_REGISTER_TYPED_KERNEL(sequence_conv_grad, Device::kCpu, SequenceConvGrad, float, double)
    .Priority(kTuned);

}  // namespace
}  // namespace scull::cpu
