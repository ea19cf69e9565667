#include <utility>

#include "kernels/context_window.h"
#include "kernels/cuda/product.h"
#include "kernels/cuda/reduction.h"
#include "kernels/cuda/sequences.h"
#include "kernels/cuda/units.h"

namespace scull::cuda {
namespace {

template <typename T>
Matrices<T> AsMatrix(const Tensor& tensor) {
  return {Elements<T>(tensor), tensor.shape()[0], tensor.shape()[1]};
}

// The context matrix: each row holds the window of one step.
template <typename T>
Matrices<T> Project(const KernelContext& ctx, const ContextWindow window, const Sequences sequences) {
  Stream& stream = StreamOf(ctx);
  T* context = stream.Scratch<T>(Shape{window.rows, window.taps, window.in_width}.Count());
  const auto* x = In<std::byte>(ctx, "X");
  const auto* padding = window.trainable ? In<std::byte>(ctx, "PaddingData") : nullptr;
  const int64_t row_bytes = window.in_width * sizeof(T);
  const int64_t count = window.rows * window.taps;
  auto* sources = stream.Scratch<const std::byte*>(count);
  ForEach(stream, count, [=] __device__(int64_t i) {
    const int64_t row = i / window.taps;
    const int64_t sequence = sequences.Holding(row);
    const int64_t begin = sequences.begin(sequence);
    const int64_t length = sequences.end(sequence) - begin;
    const int64_t position = row - begin + window.start + i % window.taps;
    if (position >= 0 && position < length) {
      sources[i] = x + (begin + position) * row_bytes;
    } else {
      sources[i] = window.trainable ? padding + window.PaddingRow(position, length) * row_bytes : nullptr;
    }
  });
  GatherRows(stream, sources, AddressOf(x) | AddressOf(padding), count, row_bytes,
             reinterpret_cast<std::byte*>(context));
  return {context, window.rows, window.taps * window.in_width};
}

// The gradient of the context matrix. What was copied from one row is gathered, not scattered, so that the
// sums need no atomics and repeat.
template <typename T>
struct ContextGrad {
  // The sum over the taps that read this position of the sequence [begin, end).
  __device__ T SumAt(int64_t begin, int64_t end, int64_t position, int64_t column) const {
    T sum = 0;
    for (int64_t tap = 0; tap < window.taps; ++tap) {
      const int64_t row = begin + position - window.start - tap;
      if (row >= begin && row < end) sum += elements[(row * window.taps + tap) * window.in_width + column];
    }
    return sum;
  }

  const T* elements;
  ContextWindow window;
};

template <typename T>
void SumIntoRows(Stream& stream, const ContextGrad<T> context, const Sequences sequences, T* x_grad) {
  const int64_t width = context.window.in_width;
  auto* sequence_of = stream.Scratch<int64_t>(context.window.rows);
  ForEach(stream, context.window.rows,
          [=] __device__(int64_t row) { sequence_of[row] = sequences.Holding(row); });
  ForEach(stream, context.window.rows * width, [=] __device__(int64_t i) {
    const int64_t row = i / width;
    const int64_t begin = sequences.begin(sequence_of[row]);
    x_grad[i] = context.SumAt(begin, sequences.end(sequence_of[row]), row - begin, i % width);
  });
}

template <typename T>
void SumIntoPadding(Stream& stream, const ContextGrad<T> context, const Sequences sequences,
                    const Tensor& grad) {
  const int64_t size = grad.size();
  const int64_t width = context.window.in_width;
  const int64_t rows_in_front = context.window.PaddingRow(0, 0);
  const auto term = [=] __device__(int64_t i) {
    const int64_t begin = sequences.begin(i / size);
    const int64_t end = sequences.end(i / size);
    const int64_t beyond = i % size / width - rows_in_front;
    return context.SumAt(begin, end, beyond < 0 ? beyond : end - begin + beyond, i % width);
  };
  Reduce<Sum>(stream, {1, sequences.count(), size}, term, Elements<T>(grad));
}

template <typename T>
void SequenceConv(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  Multiply(stream, Project<T>(ctx, ContextWindow(ctx), Sequences(stream, ctx.Input("X").lod())),
           AsMatrix<T>(ctx.Input("Filter")), Out<T>(ctx, "Out"));
}

template <typename T>
void SequenceConvGrad(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const ContextWindow window(ctx);
  const Sequences sequences(stream, ctx.Input("X").lod());
  const Matrices<T> out_grad = AsMatrix<T>(ctx.Input("Out@GRAD"));
  T* context = nullptr;
  if (T* filter_grad = Out<T>(ctx, "Filter@GRAD")) {
    const Matrices<T> projected = Project<T>(ctx, window, sequences);
    Multiply(stream, projected.Transposed(), out_grad, filter_grad);
    context = const_cast<T*>(projected.elements);
  }

  T* x_grad = Out<T>(ctx, "X@GRAD");
  const Tensor* padding_grad = ctx.OptionalOutput("PaddingData@GRAD");
  if (padding_grad != nullptr && !window.trainable) Fill(stream, *std::exchange(padding_grad, nullptr), 0);
  if (x_grad == nullptr && padding_grad == nullptr) return;
  // The context matrix has served, and its gradient takes its place.
  if (context == nullptr)
    context = stream.Scratch<T>(Shape{window.rows, window.taps, window.in_width}.Count());
  Multiply(stream, out_grad, AsMatrix<T>(ctx.Input("Filter")).Transposed(), context);
  if (x_grad != nullptr) SumIntoRows<T>(stream, {context, window}, sequences, x_grad);
  if (padding_grad != nullptr) SumIntoPadding<T>(stream, {context, window}, sequences, *padding_grad);
}

SCULL_REGISTER_TYPED_KERNEL(sequence_conv, Device::kCuda, SequenceConv, float, double);
SCULL_REGISTER_TYPED_KERNEL(sequence_conv_grad, Device::kCuda, SequenceConvGrad, float, double);

}  // namespace
}  // namespace scull::cuda
