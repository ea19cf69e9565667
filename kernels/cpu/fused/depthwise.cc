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

using Sums = Floats[kPixels];

// Adds a row of the input to the lines from kFirst to before kEnd, each of whose windows begin a row lower.
// Each input is loaded once, for all the pixels whose windows hold it.
template <int kTaps, int kStride, int kFirst, int kEnd, typename At>
HWY_INLINE void AddRow(const Windows& windows, int64_t row, At at, Sums* sums) {
  constexpr int kColumns = (kPixels - 1) * kStride + kTaps;
  Floats weights[kEnd][kTaps];
  SCULL_UNROLLED for (int line = kFirst; line < kEnd; ++line) {
    const float* taps = windows.weights + (row - line) * windows.weight_row_step + at.offset;
    SCULL_UNROLLED for (int tap = 0; tap < kTaps; ++tap) weights[line][tap] =
        hn::LoadU(Tag<float>(), taps + tap * windows.weight_step);
  }
  int64_t offset = windows.offset + row * windows.row_step;
  _Pragma("GCC unroll 32") for (int column = 0; column < kColumns; ++column, offset += windows.column_step) {
    if (HWY_UNLIKELY((windows.inside & 1U << column) == 0)) continue;
    const Floats x = at.Load(windows.input + offset);
    SCULL_UNROLLED for (int tap = 0; tap < kTaps; ++tap) {
      const int pixel = (column - tap) / kStride;
      if (column < tap || (column - tap) % kStride != 0 || pixel >= kPixels) continue;
      SCULL_UNROLLED for (int line = kFirst; line < kEnd; ++line) sums[line][pixel] =
          hn::MulAdd(x, weights[line][tap], sums[line][pixel]);
    }
  }
}

template <int kTaps, int kStride, int kLines, typename At>
HWY_INLINE void AddWindows(const Windows& windows, At at, Sums* sums) {
  if constexpr (kLines == 2) AddRow<kTaps, kStride, 0, 1>(windows, 0, at, sums);
  for (int64_t row = kLines - 1; row < windows.rows; ++row)
    AddRow<kTaps, kStride, 0, kLines>(windows, row, at, sums);
  if constexpr (kLines == 2) AddRow<kTaps, kStride, 1, 2>(windows, windows.rows, at, sums);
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
                              At at, Sums* sums) {
  const int64_t channels = windows.column_step;
  windows.column_step *= across.stride;
  for (int64_t tap = 0; tap < across.taps; ++tap) {
    windows.inside = ColumnsInside(across.InputOf(x, tap), across.stride, pixels, across.inputs);
    AddWindows<1, 1, 1>(windows, at, sums);
    windows.offset += across.dilation * channels;
    windows.weights += windows.weight_step;
  }
}

// kTaps is 0 for any window.
template <int kTaps, int kStride, int kLines = 1>
HWY_NOINLINE void ComputeLines(const Depthwise& conv, int64_t line) {
  const Activation activation = conv.epilogue.activation;
  const internal::Slide& across = conv.shape.across;
  const int64_t channels = conv.shape.input.channels;
  const int64_t line_size = across.outputs * channels;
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
      Sums sums[kLines];
      const auto for_each_sum = [&](const auto& visit) SCULL_INLINED {
        SCULL_UNROLLED for (int i = 0; i < kLines * kPixels; ++i) {
          visit(sums[i / kPixels][i % kPixels], i % kPixels < pixels,
                i / kPixels * line_size + i % kPixels * channels);
        }
      };
      const Floats start = bias == nullptr ? Splat(0.0F) : at.Load(bias);
      for_each_sum([&](Floats& sum, bool, int64_t) SCULL_INLINED { sum = start; });
      if constexpr (kTaps > 0) {
        AddWindows<kTaps, kStride, kLines>(windows, at, sums);
      } else {
        AddAnyWindows(windows, across, x, pixels, at, sums);
      }
      if (residual != nullptr) {
        for_each_sum([&](Floats& sum, bool exists, int64_t place) SCULL_INLINED {
          if (exists) sum = hn::Add(sum, at.Load(residual + place));
        });
      }
      WithCheapActivation<float>(activation, [&](const auto& function) SCULL_INLINED {
        for_each_sum([&](Floats& sum, bool, int64_t) SCULL_INLINED { sum = function(sum); });
      });
      for_each_sum([&](Floats& sum, bool exists, int64_t place) SCULL_INLINED {
        if (exists) at.Store(sum, out + place);
      });
    });
  }
}

struct LineFunctions {
  void (*one)(const Depthwise&, int64_t line);
  void (*two)(const Depthwise&, int64_t line) = nullptr;
};

template <int kTaps>
LineFunctions WithoutStride() {
  // Two lines need their sums and a row of weights each in registers.
  if constexpr ((HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64) && 2 * (kPixels + kTaps) < 32)
    return {ComputeLines<kTaps, 1>, ComputeLines<kTaps, 1, 2>};
  return {ComputeLines<kTaps, 1>};
}

LineFunctions ChooseLineFunctions(const internal::Slide& across) {
  // Processors this old get the general form alone, which saves compile time.
  if constexpr (kLanes<float> >= 8 || HWY_ARCH_ARM_A64) {
    if (across.dilation == 1 && across.stride == 1) {
      if (across.taps == 3) return WithoutStride<3>();
      if (across.taps == 5) return WithoutStride<5>();
      if (across.taps == 7) return WithoutStride<7>();
      if (across.taps == 9) return WithoutStride<9>();
    } else if (across.dilation == 1 && across.stride == 2) {
      if (across.taps == 3) return {ComputeLines<3, 2>};
      if (across.taps == 5) return {ComputeLines<5, 2>};
    }
  }
  return {ComputeLines<0, 1>};
}

// Whether the next line's windows are this one's, a row lower, and neither's reach above or below the image.
bool SharesRowsWithNext(const internal::Slide& down, int64_t line) {
  const int64_t y = line % down.outputs;
  return down.stride == 1 && down.dilation == 1 && y + 1 < down.outputs && down.InputOf(y, 0) >= 0 &&
         down.InputOf(y, down.taps) < down.inputs;
}

void DepthwiseLines(const Depthwise& conv, int64_t begin, int64_t end) {
  const LineFunctions compute = ChooseLineFunctions(conv.shape.across);
  const FlushedDenormals flushed;
  const int64_t size = conv.shape.output.width * conv.shape.output.channels;
  for (int64_t line = begin; line < end;) {
    const int64_t lines =
        compute.two != nullptr && line + 1 < end && SharesRowsWithNext(conv.shape.down, line) ? 2 : 1;
    (lines == 2 ? compute.two : compute.one)(conv, line);
    if (float* out = conv.out + line * size; !conv.epilogue.activation.is_cheap())
      Activate(conv.epilogue.activation, out, lines * size, out);
    line += lines;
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
