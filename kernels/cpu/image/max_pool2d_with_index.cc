#include <limits>

#include "kernels/cpu/grain.h"
#include "kernels/cpu/optional_data.h"
#include "operators/image/image_shapes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// The inputs [first, second) of one window.
std::pair<int64_t, int64_t> Window(const internal::Slide& slide, int64_t output, bool is_adaptive) {
  if (is_adaptive)
    return {output * slide.inputs / slide.outputs,
            DivideRoundingUp((output + 1) * slide.inputs, slide.outputs)};
  return {std::max<int64_t>(slide.InputOf(output, 0), 0),
          std::min(slide.InputOf(output, slide.taps), slide.inputs)};
}

template <typename T>
void MaxPoolWithIndex(KernelContext& ctx) {
  const internal::PoolShape pool(ctx);
  SCULL_CHECK(pool.input.pixels() <= INT32_MAX, "X's images have too many pixels for an int32 Mask");
  const bool is_adaptive = ctx.Bool("adaptive");
  const int64_t channels = pool.input.channels;
  const T* x = ctx.Input("X").data<T>();
  T* out = ctx.Output("Out").data<T>();
  int32_t* mask = DataOrNull<int32_t>(ctx.OptionalOutput("Mask"));
  const int64_t grain = GrainForBytes(pool.input.pixels() * sizeof(T));
  ctx.cpu().ParallelFor(pool.input.count * channels, grain, [&](const Part& part) {
    for (int64_t plane = part.begin; plane < part.end; ++plane) {
      const T* pixels = x + pool.input.PlaneStart(plane / channels, plane % channels);
      int64_t at = pool.output.PlaneStart(plane / channels, plane % channels);
      for (int64_t row = 0; row < pool.output.height; ++row) {
        const auto [top, bottom] = Window(pool.down, row, is_adaptive);
        for (int64_t column = 0; column < pool.output.width; ++column, at += pool.output.pixel_stride()) {
          const auto [left, right] = Window(pool.across, column, is_adaptive);
          T most = std::numeric_limits<float>::lowest();
          int64_t position = -1;
          for (int64_t y = top; y < bottom; ++y) {
            for (int64_t pixel = y * pool.input.width + left; pixel < y * pool.input.width + right; ++pixel) {
              const T value = pixels[pixel * pool.input.pixel_stride()];
              if (value > most) most = value, position = pixel;
            }
          }
          out[at] = most;
          if (mask != nullptr) mask[at] = static_cast<int32_t>(position);
        }
      }
    }
  });
}

SCULL_REGISTER_TYPED_KERNEL(max_pool2d_with_index, Device::kCpu, MaxPoolWithIndex, float, double);

}  // namespace
}  // namespace scull::cpu
