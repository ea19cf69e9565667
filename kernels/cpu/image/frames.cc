#include <cstring>

#include "kernels/correlated_patches.h"
#include "kernels/cpu/grain.h"
#include "kernels/shifted_channels.h"
#include "operators/image/image_shapes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// The gradient shifts the other way.
template <bool kIsGradient>
void TemporalShift(KernelContext& ctx) {
  const Tensor& x = ctx.Input(kIsGradient ? Name("Out@GRAD") : Name("X"));
  const int axis = internal::IsChannelsLast(ctx, "data_format") ? 3 : 1;
  const int64_t frames = ctx.Int("seg_num");
  const int64_t runs = x.shape().Count(1, axis);  // Of all channels, in a frame.
  const int64_t channel_bytes = x.shape().Count(axis + 1, 4) * static_cast<int64_t>(SizeOf(x.dtype()));
  const int64_t run_bytes = x.shape()[axis] * channel_bytes;
  const auto [earlier, later] = ShiftedChannels(ctx, x.shape()[axis]);
  const std::array<int64_t, 4> edges{0, earlier * channel_bytes, later * channel_bytes, run_bytes};
  constexpr std::array kShifts{kIsGradient ? 1 : -1, kIsGradient ? -1 : 1, 0};
  std::byte* out = ctx.Output(kIsGradient ? Name("X@GRAD") : Name("Out")).bytes();
  ctx.cpu().ParallelFor(x.shape()[0] * runs, GrainForBytes(run_bytes), [&](const Part& part) {
    for (int64_t run = part.begin; run < part.end; ++run) {
      const int64_t frame = run / runs % frames;
      for (int i = 0; i < 3; ++i) {
        const int64_t at = run * run_bytes + edges[i];
        if (frame + kShifts[i] < 0 || frame + kShifts[i] >= frames) {
          std::memset(out + at, 0, edges[i + 1] - edges[i]);
        } else {
          std::memcpy(out + at, x.bytes() + at + kShifts[i] * runs * run_bytes, edges[i + 1] - edges[i]);
        }
      }
    }
  });
}

// The pixels [first, second) along an axis that are still inside the image when they are shifted.
std::pair<int64_t, int64_t> Overlap(int64_t pixels, int64_t shift) {
  return {std::max<int64_t>(-shift, 0), std::min(pixels - shift, pixels)};
}

// For each pixel of one image, the sum over the channels of its product with the shifted pixel of another.
template <typename T>
void MultiplyShifted(const Shape& shape, const T* first, const T* second, int64_t down, int64_t right,
                     T* __restrict sums) {
  const int64_t pixels = shape.Count(2, 4);
  const int64_t shift = down * shape[3] + right;
  const auto [top, bottom] = Overlap(shape[2], down);
  const auto [left, end] = Overlap(shape[3], right);
  std::fill_n(sums, pixels, T{0});
  for (int64_t plane = 0; plane < shape[1] * pixels; plane += pixels) {
    for (int64_t y = top; y < bottom; ++y) {
      for (int64_t i = y * shape[3] + left; i < y * shape[3] + end; ++i)
        sums[i] += first[plane + i] * second[plane + i + shift];
    }
  }
}

template <typename T>
void Correlation(KernelContext& ctx) {
  const Shape& images = ctx.Input("Input1").shape();
  const Shape& shape = ctx.Output("Output").shape();
  const CorrelatedPatches patches(ctx);
  const T terms = patches.CountTerms<T>(images[1]);
  const int64_t image_size = images.Count(1, 4);
  ctx.cpu().ParallelFor(shape.Count(0, 2), GrainForMultiplies(image_size), [&](const Part& part) {
    T* products = part.cpu.Scratch<T>(images.Count(2, 4));
    T* out = ctx.Output("Output").data<T>() + part.begin * shape.Count(2, 4);
    for (int64_t plane = part.begin; plane < part.end; ++plane) {
      const int64_t start = plane / shape[1] * image_size;
      const auto [down, right] = patches.ShiftOf(plane % shape[1]);
      MultiplyShifted(images, ctx.Input("Input1").data<T>() + start, ctx.Input("Input2").data<T>() + start,
                      down, right, products);
      for (int64_t row = 0; row < shape[2]; ++row) {
        const auto [top, bottom] = patches.Along(row, images[2]);
        for (int64_t column = 0; column < shape[3]; ++column) {
          const auto [left, end] = patches.Along(column, images[3]);
          T sum = 0;
          for (int64_t y = top; y < bottom; ++y) {
            for (int64_t x = left; x < end; ++x) sum += products[y * images[3] + x];
          }
          *out++ = sum / terms;
        }
      }
    }
  });
}

SCULL_REGISTER_KERNEL(temporal_shift, Device::kCpu, TemporalShift<false>);
SCULL_REGISTER_KERNEL(temporal_shift_grad, Device::kCpu, TemporalShift<true>);
SCULL_REGISTER_TYPED_KERNEL(correlation, Device::kCpu, Correlation, float, double);

}  // namespace
}  // namespace scull::cpu
