#pragma once

#include "kernels/context_window.h"
#include "kernels/cpu/product/product.h"

namespace scull::cpu {

// Where the rows that the windows read are kept.
template <typename T>
struct WindowSource {
  const T* rows;
  int64_t width;
  const T* padding;
  int64_t padding_stride = 0;      // 0 if one row of zeros serves everywhere.
  const int64_t* index = nullptr;  // If given, row t is rows[index[t]].
  int64_t tap_stride = 0;          // If each tap has rows and padding of its own, how far apart they lie.
};

// With a row of zeros, in scratch memory, as the padding.
template <typename T>
WindowSource<T> PaddedWithZeros(CpuContext& cpu, const Tensor& rows) {
  const int64_t width = rows.shape()[1];
  T* zeros = cpu.Scratch<T>(width);
  std::fill_n(zeros, width, T{0});
  return {rows.data<T>(), width, zeros};
}

// The context matrix of a sequence_conv, as pointers to the rows that it is made of. Backward, row t holds
// the rows of the windows that read t, so the gradient of X is a convolution too.
template <typename T>
class ContextMatrix final : public GatheredMatrix<T> {
 public:
  ContextMatrix(const ContextWindow& window, const Lod& lod, const WindowSource<T>& source,
                Direction direction = Direction::kForward)
      : GatheredMatrix<T>(window.rows, window.taps, source.width),
        window_(window),
        offsets_(lod.back()),
        source_(source),
        sign_(static_cast<int64_t>(direction)) {}

  // Each tap first takes all rows for one sequence, and then mends the few that reach past the end of theirs.
  void Locate(int64_t first, int64_t count, const T** pieces) const override {
    const int64_t end = first + count;
    const int64_t* first_sequence = &*std::ranges::upper_bound(offsets_, first) - 1;
    for (int64_t tap = 0; tap < window_.taps; ++tap, pieces += count) {
      const int64_t shift = sign_ * (window_.start + tap);
      const int64_t low = std::clamp(-shift, first, end);
      PointAtRows(tap, low + shift, std::clamp(window_.rows - shift, first, end) - low,
                  pieces + (low - first));
      const T* padding = source_.padding + tap * source_.tap_stride;
      for (const int64_t* sequence = first_sequence; shift != 0 && sequence[0] < end; ++sequence) {
        const int64_t begin = sequence[0];
        const int64_t length = sequence[1] - begin;
        const int64_t stop = std::min({shift < 0 ? begin - shift : end, sequence[1], end});
        for (int64_t row = std::max({shift < 0 ? begin : sequence[1] - shift, begin, first}); row < stop;
             ++row) {
          pieces[row - first] =
              padding + window_.PaddingRow(row - begin + shift, length) * source_.padding_stride;
        }
      }
    }
  }

 private:
  void PointAtRows(int64_t tap, int64_t first, int64_t count, const T** pieces) const {
    const T* rows = source_.rows + tap * source_.tap_stride;
    const int64_t width = source_.width;
    if (const int64_t* index = source_.index) {
      for (int64_t i = 0; i < count; ++i) pieces[i] = rows + index[first + i] * width;
    } else {
      for (int64_t i = 0; i < count; ++i) pieces[i] = rows + (first + i) * width;
    }
  }

  const ContextWindow window_;
  const Lod::Offsets& offsets_;
  const WindowSource<T> source_;
  int64_t sign_;
};

// The rows of X, with the padding that the op asks for.
template <typename T>
WindowSource<T> ForwardSource(const KernelContext& ctx, const ContextWindow& window) {
  const Tensor& x = ctx.Input("X");
  if (!window.trainable) return PaddedWithZeros<T>(ctx.cpu(), x);
  return {x.data<T>(), window.in_width, ctx.Input("PaddingData").data<T>(), window.in_width};
}

template <typename T>
MatrixView<T> AsMatrix(const Tensor& tensor) {
  return {tensor.data<T>(), tensor.shape()[0], tensor.shape()[1]};
}

}  // namespace scull::cpu
