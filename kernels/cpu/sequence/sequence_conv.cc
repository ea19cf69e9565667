#include <cmath>

#include "kernels/context_window.h"
#include "kernels/cpu/product/product.h"
#include "kernels/cpu/sequence/sequence_conv_reference.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

enum class Direction : int8_t { kForward = 1, kBackward = -1 };

// The context matrix, as pointers to the rows that it is made of. Backward, row t holds the rows of the
// windows that read t, so the gradient of X is a convolution too.
template <typename T>
class ContextMatrix final : public GatheredMatrix<T> {
 public:
  ContextMatrix(const KernelContext& ctx, const ContextWindow& window, const Tensor& source,
                Direction direction)
      : GatheredMatrix<T>(window.rows, window.taps, source.shape()[1]),
        window_(window),
        offsets_(ctx.Input("X").lod().back()),
        source_(source.data<T>()),
        sign_(static_cast<int64_t>(direction)) {
    if (window.trainable && direction == Direction::kForward) {
      padding_ = ctx.Input("PaddingData").data<T>();
      padding_stride_ = this->width();
    } else {
      T* zeros = ctx.cpu().Scratch<T>(this->width());
      std::fill_n(zeros, this->width(), T{0});
      padding_ = zeros;
    }
  }

  void Locate(int64_t first, int64_t count, const T** pieces) const override {
    const int64_t width = this->width();
    const int64_t end = first + count;
    for (auto next = std::ranges::upper_bound(offsets_, first); next[-1] < end; ++next) {
      const int64_t begin = next[-1];
      const int64_t length = *next - begin;
      for (int64_t row = std::max(begin, first); row < std::min(*next, end); ++row) {
        int64_t position = row - begin + sign_ * window_.start;
        for (int64_t tap = 0; tap < window_.taps; ++tap, position += sign_) {
          // Sequences are short, so a branch here would often be mispredicted.
          const bool is_inside = static_cast<uint64_t>(position) < static_cast<uint64_t>(length);
          const int64_t padding_offset = window_.PaddingRow(position, length) * padding_stride_;
          pieces[tap * count + row - first] =
              (is_inside ? source_ : padding_) + (is_inside ? (begin + position) * width : padding_offset);
        }
      }
    }
  }

 private:
  const ContextWindow window_;
  const Lod::Offsets& offsets_;
  const T* source_;
  int64_t sign_;
  const T* padding_ = nullptr;
  int64_t padding_stride_ = 0;
};

template <typename T>
MatrixView<T> AsMatrix(const Tensor& tensor) {
  return {tensor.data<T>(), tensor.shape()[0], tensor.shape()[1]};
}

std::shared_ptr<const void> PackFilter(const PrepareContext& ctx) {
  const Tensor* filter = ctx.Constant("Filter");
  if (filter == nullptr || filter->rank() != 2) return nullptr;
  if (filter->dtype() == DType::kFloat32) return Panels<float>::ForKeeping(AsMatrix<float>(*filter), 1);
  return Panels<double>::ForKeeping(AsMatrix<double>(*filter), 1);
}

template <typename T>
void SequenceConv(KernelContext& ctx) {
  const ContextWindow window(ctx);
  const Panels<T>* packed = ctx.Prepared<Panels<T>>();
  Multiply(
      ctx.cpu(), ContextMatrix<T>(ctx, window, ctx.Input("X"), Direction::kForward),
      packed ? *packed : Panels<T>::ForOneUse(ctx.cpu(), AsMatrix<T>(ctx.Input("Filter")), 1, window.rows),
      ctx.Output("Out").data<T>(), Write::kOverwrite);
}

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
bool IsFinite(const Tensor& tensor) {
  int faults = 0;  // Without an early exit, the loop vectorizes.
  for (const T value : std::span(tensor.data<T>(), tensor.size())) faults |= value - value != 0;
  return faults == 0;
}

template <typename T>
void SequenceConvGrad(KernelContext& ctx) {
  const ContextWindow window(ctx);
  const Tensor& filter = ctx.Input("Filter");
  // Below, zeros stand in for terms that do not exist. Times an infinite weight, they would give NaN.
  if (filter.size() == 0 || !IsFinite<T>(filter)) return ReferenceSequenceConvGrad<T>(ctx);

  const Tensor& out_grad = ctx.Input("Out@GRAD");
  const auto first_tap = MatrixView<T>{filter.data<T>(), window.in_width, window.out_width}.Transposed();
  if (Tensor* grad = ctx.OptionalOutput("X@GRAD")) {
    Multiply(ctx.cpu(), ContextMatrix<T>(ctx, window, out_grad, Direction::kBackward),
             Panels<T>::ForOneUse(ctx.cpu(), first_tap, window.taps, window.rows), grad->data<T>(),
             Write::kOverwrite);
  }
  if (Tensor* grad = ctx.OptionalOutput("Filter@GRAD")) {
    MultiplyTransposed(ctx.cpu(), ContextMatrix<T>(ctx, window, ctx.Input("X"), Direction::kForward),
                       AsMatrix<T>(out_grad), grad->data<T>(), Write::kOverwrite);
  }
  if (Tensor* grad = ctx.OptionalOutput("PaddingData@GRAD")) PaddingGrad(ctx, window, first_tap, *grad);
}

SCULL_REGISTER_TYPED_KERNEL(sequence_conv, Device::kCpu, SequenceConv, float, double)
    .Priority(kTuned)
    .Prepare(PackFilter);
SCULL_REGISTER_TYPED_KERNEL(sequence_conv_grad, Device::kCpu, SequenceConvGrad, float, double)
    .Priority(kTuned);

}  // namespace
}  // namespace scull::cpu
