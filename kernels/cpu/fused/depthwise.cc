#include "kernels/cpu/fused/depthwise.h"

#include "kernels/cpu/flushed_denormals.h"
#include "kernels/cpu/simd/activate.h"
#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/fused/depthwise.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/float_functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

constexpr int kPixels = 8;  // Of one line, whose sums are in registers together.

// The windows of some adjacent output pixels. Offsets may lie outside the input, where nothing is read.
struct Windows {
  const float* input;
  int64_t offset;  // Of the first pixel's first tap, in the first row that is not padding.
  const float* weights;
  int64_t rows;
  int64_t row_step;
  int64_t weight_row_step;
  int64_t column_step;
  int64_t weight_step;
  uint32_t inside;  // A bit for each input column that is not padding.
};

// Each input is loaded once, for all the pixels whose windows hold it.
template <int kTaps, int kStride, typename At>
HWY_INLINE void AddWindows(const Windows& windows, At at, Floats (&sums)[kPixels]) {
  constexpr int kColumns = (kPixels - 1) * kStride + kTaps;
  const uint32_t inside = windows.inside;
  for (int64_t row = 0; row < windows.rows; ++row) {
    const float* taps = windows.weights + row * windows.weight_row_step + at.offset;
    Floats weights[kTaps];
    SCULL_UNROLLED for (int tap = 0; tap < kTaps; ++tap) weights[tap] =
        hn::LoadU(Tag<float>(), taps + tap * windows.weight_step);
    int64_t offset = windows.offset + row * windows.row_step;
    _Pragma("GCC unroll 32") for (int column = 0; column < kColumns;
                                  ++column, offset += windows.column_step) {
      if (HWY_UNLIKELY((inside & 1U << column) == 0)) continue;
      const Floats x = at.Load(windows.input + offset);
      SCULL_UNROLLED for (int tap = 0; tap < kTaps; ++tap) {
        const int pixel = (column - tap) / kStride;
        if (column >= tap && (column - tap) % kStride == 0 && pixel < kPixels)
          sums[pixel] = hn::MulAdd(x, weights[tap], sums[pixel]);
      }
    }
  }
}

// Bit i tells whether first + i * step lies in [0, size), for i below `count`.
HWY_INLINE uint32_t ColumnsInside(int64_t first, int64_t step, int64_t count, int64_t size) {
  if (first >= 0 && first + (count - 1) * step < size) return (1U << count) - 1;
  uint32_t inside = 0;
  for (int64_t i = 0, x = first; i < count; ++i, x += step) inside |= (x >= 0 && x < size ? 1U : 0U) << i;
  return inside;
}

// The windows of the line's first pixels.
HWY_INLINE Windows LocateLine(const Depthwise& conv, int64_t line) {
  const internal::Slide& down = conv.shape.down;
  const internal::Slide& across = conv.shape.across;
  const int64_t y = line % down.outputs;
  int64_t first = 0;
  int64_t end = down.taps;
  while (first < end && down.InputOf(y, first) < 0) ++first;
  while (first < end && down.InputOf(y, end - 1) >= down.inputs) --end;
  const int64_t channels = conv.shape.input.channels;
  const int64_t input_line = line / down.outputs * down.inputs + down.InputOf(y, first);
  return {.input = conv.input,
          .offset = (input_line * across.inputs - across.padding) * channels,
          .weights = conv.weights + first * across.taps * conv.padded_channels(),
          .rows = end - first,
          .row_step = down.dilation * across.inputs * channels,
          .weight_row_step = across.taps * conv.padded_channels(),
          .column_step = channels,
          .weight_step = conv.padded_channels(),
          .inside = 0};
}

// For any window: one column of taps at a time.
template <typename At>
HWY_INLINE void AddAnyWindows(Windows windows, const internal::Slide& across, int64_t x, int64_t pixels,
                              At at, Floats (&sums)[kPixels]) {
  const int64_t channels = windows.column_step;
  windows.column_step *= across.stride;
  for (int64_t tap = 0; tap < across.taps; ++tap) {
    windows.inside = ColumnsInside(across.InputOf(x, tap), across.stride, pixels, across.inputs);
    AddWindows<1, 1>(windows, at, sums);
    windows.offset += across.dilation * channels;
    windows.weights += windows.weight_step;
  }
}

// kTaps is 0 for any window.
template <int kTaps, int kStride>
HWY_NOINLINE void ComputeLine(const Depthwise& conv, int64_t line) {
  const Activation activation = conv.epilogue.activation;
  const internal::Slide& across = conv.shape.across;
  const int64_t channels = conv.shape.input.channels;
  const float* bias = conv.epilogue.bias;
  Windows windows = LocateLine(conv, line);
  for (int64_t x = 0; x < across.outputs;
       x += kPixels, windows.offset += kPixels * across.stride * channels) {
    const int64_t pixels = std::min<int64_t>(kPixels, across.outputs - x);
    if (kTaps > 0)
      windows.inside = ColumnsInside(across.InputOf(x, 0), 1, (pixels - 1) * kStride + kTaps, across.inputs);
    const int64_t offset = (line * across.outputs + x) * channels;
    float* out = conv.out + offset;
    const float* residual = conv.epilogue.At(0, offset).residual;
    ForEachVector<float>(channels, [&](auto at) SCULL_INLINED {
      Floats sums[kPixels];
      const Floats start = bias == nullptr ? Splat(0.0F) : at.Load(bias);
      SCULL_UNROLLED for (Floats& sum : sums) sum = start;
      if constexpr (kTaps > 0) {
        AddWindows<kTaps, kStride>(windows, at, sums);
      } else {
        AddAnyWindows(windows, across, x, pixels, at, sums);
      }
      if (residual != nullptr) {
        SCULL_UNROLLED for (int pixel = 0; pixel < kPixels; ++pixel) {
          if (pixel < pixels) sums[pixel] = hn::Add(sums[pixel], at.Load(residual + pixel * channels));
        }
      }
      WithCheapActivation<float>(activation, [&](const auto& function) SCULL_INLINED {
        SCULL_UNROLLED for (Floats& sum : sums) sum = function(sum);
      });
      SCULL_UNROLLED for (int pixel = 0; pixel < kPixels; ++pixel) {
        if (pixel < pixels) at.Store(sums[pixel], out + pixel * channels);
      }
    });
  }
}

auto ChooseLineFunction(const internal::Slide& across) {
  // Processors this old get the general form alone, which saves compile time.
  if constexpr (kLanes<float> >= 8 || HWY_ARCH_ARM_A64) {
    if (across.dilation == 1 && across.stride <= 2) {
      if (across.taps == 3) return across.stride == 1 ? ComputeLine<3, 1> : ComputeLine<3, 2>;
      if (across.taps == 5) return across.stride == 1 ? ComputeLine<5, 1> : ComputeLine<5, 2>;
    }
  }
  return ComputeLine<0, 1>;
}

void DepthwiseLines(const Depthwise& conv, int64_t begin, int64_t end) {
  const auto compute = ChooseLineFunction(conv.shape.across);
  const FlushedDenormals flushed;
  const int64_t size = conv.shape.output.width * conv.shape.output.channels;
  for (int64_t line = begin; line < end; ++line) {
    compute(conv, line);
    if (float* out = conv.out + line * size; !conv.epilogue.activation.is_cheap())
      Activate(conv.epilogue.activation, out, size, out);
  }
}

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

void Depthwise::ComputeLines(int64_t begin, int64_t end) const {
  SCULL_BEST_VERSION(DepthwiseLines)(*this, begin, end);
}

}  // namespace scull::cpu
#endif
