#include "kernels/cpu/sequence/sequence_conv_reference.h"

#include "kernels/context_window.h"
#include "kernels/cpu/product/reference_product.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// Calls visit(row, tap, is_padding, source row) for every tap of every window.
template <typename Visitor>
void ForEachTap(const KernelContext& ctx, const ContextWindow& window, const Visitor& visit) {
  if (window.in_width == 0 || window.out_width == 0) return;
  const Lod::Offsets& offsets = ctx.Input("X").lod().back();
  for (size_t sequence = 0; sequence + 1 < offsets.size(); ++sequence) {
    const int64_t first = offsets[sequence];
    const int64_t length = offsets[sequence + 1] - first;
    for (int64_t step = 0; step < length; ++step) {
      for (int64_t tap = 0; tap < window.taps; ++tap) {
        const int64_t position = step + window.start + tap;
        const bool is_padding = position < 0 || position >= length;
        visit(first + step, tap, is_padding,
              is_padding ? window.PaddingRow(position, length) : first + position);
      }
    }
  }
}

template <typename T>
class Operands {
 public:
  Operands(const KernelContext& ctx, const ContextWindow& window)
      : x_{ctx.Input("X").data<T>(), 1, window.in_width},
        filter_{ctx.Input("Filter").data<T>(), window.in_width, window.out_width},
        padding_{nullptr, 1, window.in_width},
        trainable_(window.trainable) {
    T* zeros = ctx.cpu().Scratch<T>(window.in_width);
    std::fill_n(zeros, window.in_width, T{0});
    padding_.data = trainable_ ? ctx.Input("PaddingData").data<T>() : zeros;
  }

  MatrixView<T> Row(bool is_padding, int64_t row) const {
    return is_padding ? padding_.Next(trainable_ ? row : 0) : x_.Next(row);
  }
  MatrixView<T> Filter(int64_t tap) const { return filter_.Next(tap); }

 private:
  MatrixView<T> x_;
  MatrixView<T> filter_;
  MatrixView<T> padding_;
  bool trainable_;
};

template <typename T>
T* Zeroed(Tensor* tensor) {
  if (tensor == nullptr) return nullptr;
  std::fill_n(tensor->data<T>(), tensor->size(), T{0});
  return tensor->data<T>();
}

template <typename T>
void ReferenceSequenceConv(KernelContext& ctx) {
  const ContextWindow window(ctx);
  const Operands<T> operands(ctx, window);
  T* out = Zeroed<T>(&ctx.Output("Out"));
  ForEachTap(ctx, window, [&](int64_t row, int64_t tap, bool is_padding, int64_t source) {
    ReferenceMultiply(operands.Row(is_padding, source), operands.Filter(tap), out + row * window.out_width,
                      Write::kAccumulate);
  });
}

}  // namespace

template <typename T>
void ReferenceSequenceConvGrad(KernelContext& ctx) {
  const ContextWindow window(ctx);
  const Operands<T> operands(ctx, window);
  const MatrixView<T> out_grad{ctx.Input("Out@GRAD").data<T>(), 1, window.out_width};
  T* x_grad = Zeroed<T>(ctx.OptionalOutput("X@GRAD"));
  T* filter_grad = Zeroed<T>(ctx.OptionalOutput("Filter@GRAD"));
  T* padding_grad = Zeroed<T>(ctx.OptionalOutput("PaddingData@GRAD"));
  if (!window.trainable) padding_grad = nullptr;
  ForEachTap(ctx, window, [&](int64_t row, int64_t tap, bool is_padding, int64_t source) {
    if (filter_grad != nullptr) {
      ReferenceMultiply(operands.Row(is_padding, source).Transposed(), out_grad.Next(row),
                        filter_grad + tap * window.in_width * window.out_width, Write::kAccumulate);
    }
    if (T* source_grad = is_padding ? padding_grad : x_grad) {
      ReferenceMultiply(out_grad.Next(row), operands.Filter(tap).Transposed(),
                        source_grad + source * window.in_width, Write::kAccumulate);
    }
  });
}

template void ReferenceSequenceConvGrad<float>(KernelContext&);
template void ReferenceSequenceConvGrad<double>(KernelContext&);

SCULL_REGISTER_TYPED_KERNEL(sequence_conv, Device::kCpu, ReferenceSequenceConv, float, double);
SCULL_REGISTER_TYPED_KERNEL(sequence_conv_grad, Device::kCpu, ReferenceSequenceConvGrad, float, double);

}  // namespace scull::cpu
