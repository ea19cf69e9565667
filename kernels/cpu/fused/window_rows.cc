#include "kernels/cpu/fused/window_rows.h"

namespace scull::cpu {

WindowRows::WindowRows(CpuContext& cpu, const internal::ConvShape& conv, const float* pixels)
    : GatheredMatrix(conv.output.count * conv.output.pixels(), conv.down.taps,
                     conv.across.taps * conv.input.channels),
      conv_(conv),
      pixels_(pixels),
      inner_end_(conv.across.outputs),
      zeros_(cpu.Scratch<float>(width())) {
  const internal::Slide& across = conv.across;
  const int64_t channels = conv.input.channels;
  while (inner_begin_ < inner_end_ && across.InputOf(inner_begin_, 0) < 0) ++inner_begin_;
  while (inner_begin_ < inner_end_ && across.InputOf(inner_end_ - 1, across.taps) > across.inputs)
    --inner_end_;
  const int64_t lines = conv.input.count * conv.input.height;
  const int64_t size = Shape{lines, CountEdges(), width()}.Count();
  edges_ = cpu.Scratch<float>(size);
  std::fill_n(edges_, size, 0.0F);
  std::fill_n(zeros_, width(), 0.0F);
  for (int64_t edge = 0; edge < CountEdges(); ++edge) {
    const int64_t start = across.InputOf(edge < inner_begin_ ? edge : edge + inner_end_ - inner_begin_, 0);
    const int64_t begin = std::max<int64_t>(start, 0);
    const int64_t end = std::min(start + across.taps, across.inputs);
    for (int64_t line = 0; line < lines && begin < end; ++line) {
      std::copy_n(pixels + (line * across.inputs + begin) * channels, (end - begin) * channels,
                  edges_ + (line * CountEdges() + edge) * width() + (begin - start) * channels);
    }
  }
}

void WindowRows::Locate(int64_t first, int64_t count, const float** pieces) const {
  const internal::Slide& down = conv_.down;
  const int64_t columns = conv_.across.outputs;
  for (int64_t done = 0; done < count;) {
    const int64_t line = (first + done) / columns;
    const int64_t x = (first + done) % columns;
    const int64_t run = std::min(count - done, columns - x);
    for (int64_t tap = 0; tap < down.taps; ++tap) {
      const float** of_tap = pieces + tap * count + done;
      if (const int64_t y = down.InputOf(line % down.outputs, tap); y >= 0 && y < down.inputs) {
        LocateInLine(line / down.outputs * down.inputs + y, x, x + run, of_tap);
      } else {
        std::fill_n(of_tap, run, zeros_);
      }
    }
    done += run;
  }
}

void WindowRows::LocateInLine(int64_t line, int64_t begin, int64_t end, const float** pieces) const {
  const int64_t channels = conv_.input.channels;
  const float* edges = edges_ + line * CountEdges() * width();
  int64_t x = begin;
  for (; x < std::min(end, inner_begin_); ++x) *pieces++ = edges + x * width();
  const int64_t step = conv_.across.stride * channels;
  const int64_t start = (line * conv_.across.inputs - conv_.across.padding) * channels;
  for (const int64_t stop = std::min(end, inner_end_); x < stop; ++x)
    *pieces++ = pixels_ + (start + x * step);
  for (; x < end; ++x) *pieces++ = edges + (x - inner_end_ + inner_begin_) * width();
}

}  // namespace scull::cpu
