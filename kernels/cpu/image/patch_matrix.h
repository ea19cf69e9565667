#pragma once

#include "kernels/cpu/product/product.h"
#include "operators/image/image_shapes.h"

namespace scull::cpu {

// The patches of a convolution, as pointers to the pixels that they are made of. A pixel is `width` adjacent
// channels. Each row is an output pixel, and holds the input pixels that it reads. Backward, each row is an
// input pixel and holds the output pixels that read it, so the gradient of the input is a convolution too.
template <typename T>
class PatchMatrix final : public GatheredMatrix<T> {
 public:
  PatchMatrix(CpuContext& cpu, const internal::ConvShape& conv, Direction direction, const T* pixels,
              int64_t width, int64_t pixel_stride)
      : GatheredMatrix<T>(
            conv.input.count * (direction == Direction::kForward ? conv.output : conv.input).pixels(),
            conv.taps(), width),
        down_(cpu, conv.down, direction),
        across_(cpu, conv.across, direction),
        pixels_(pixels),
        pixel_stride_(pixel_stride),
        zeros_(cpu.Scratch<T>(width)) {
    std::fill_n(zeros_, width, T{0});
  }

  void Locate(int64_t first, int64_t count, const T** pieces) const override {
    for (int64_t done = 0; done < count;) {
      const int64_t line = (first + done) / across_.targets;
      const int64_t x = (first + done) % across_.targets;
      const int64_t run = std::min(count - done, across_.targets - x);
      const T* image = pixels_ + line / down_.targets * down_.sources * across_.sources * pixel_stride_;
      const T** of_tap = pieces + done;
      for (int64_t tap_y = 0; tap_y < down_.taps; ++tap_y) {
        const int64_t y = down_.Of(tap_y)[line % down_.targets];
        for (int64_t tap_x = 0; tap_x < across_.taps; ++tap_x, of_tap += count) {
          const int64_t* xs = across_.Of(tap_x) + x;
          for (int64_t i = 0; i < run; ++i)
            of_tap[i] =
                y == kNone || xs[i] == kNone ? zeros_ : image + (y * across_.sources + xs[i]) * pixel_stride_;
        }
      }
      done += run;
    }
  }

 private:
  static constexpr int64_t kNone = -1;

  // Along one axis, the source that each tap of each target reads.
  struct Reads {
    Reads(CpuContext& cpu, const internal::Slide& slide, Direction direction)
        : taps(slide.taps),
          targets(direction == Direction::kForward ? slide.outputs : slide.inputs),
          sources(direction == Direction::kForward ? slide.inputs : slide.outputs),
          table(cpu.Scratch<int64_t>(taps * targets)) {
      std::fill_n(table, taps * targets, kNone);
      for (int64_t tap = 0; tap < taps; ++tap) {
        for (int64_t output = 0; output < slide.outputs; ++output) {
          const int64_t input = slide.InputOf(output, tap);
          if (input < 0 || input >= slide.inputs) continue;
          if (direction == Direction::kForward) {
            Of(tap)[output] = input;
          } else {
            Of(tap)[input] = output;
          }
        }
      }
    }

    int64_t* Of(int64_t tap) const { return table + tap * targets; }

    int64_t taps;
    int64_t targets;
    int64_t sources;
    int64_t* table;
  };

  Reads down_;
  Reads across_;
  const T* pixels_;
  int64_t pixel_stride_;
  T* zeros_;
};

}  // namespace scull::cpu
