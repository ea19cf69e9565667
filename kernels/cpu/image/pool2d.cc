#include <limits>

#include "kernels/cpu/grain.h"
#include "kernels/cpu/image/pool_windows.h"
#include "kernels/cpu/simd/sums.h"
#include "operators/image/image_shapes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

struct Window {
  Side rows;
  Side columns;
  int64_t plane;  // Where in X it starts.
  int64_t row_stride;
  int64_t pixel_stride;

  double divisor() const { return static_cast<double>(rows.divisor * columns.divisor); }

  // Calls visit(offset in X) for each pixel.
  template <typename Visitor>
  void ForEachPixel(const Visitor& visit) const {
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      for (int64_t x = columns.begin; x < columns.end; ++x) visit(plane + y * row_stride + x * pixel_stride);
    }
  }
};

// Calls visit(window, its offset in Out). Each plane belongs to one thread.
template <typename Visitor>
void ForEachWindow(const KernelContext& ctx, const Visitor& visit) {
  const internal::PoolShape pool(ctx);
  const std::span<const Side> all_rows = ListSides(ctx, pool.down, !ctx.Bool("exclusive"));
  const std::span<const Side> all_columns = ListSides(ctx, pool.across, !ctx.Bool("exclusive"));
  const int64_t channels = pool.input.channels;
  const int64_t stride = pool.input.pixel_stride();
  ctx.cpu().ParallelFor(pool.input.count * channels, GrainForBytes(4 * pool.input.pixels()),
                        [&](const Part& part) {
                          for (int64_t plane = part.begin; plane < part.end; ++plane) {
                            const int64_t start = pool.input.PlaneStart(plane / channels, plane % channels);
                            int64_t out = pool.output.PlaneStart(plane / channels, plane % channels);
                            for (const Side& rows : all_rows) {
                              for (const Side& columns : all_columns) {
                                visit(Window{rows, columns, start, pool.input.width * stride, stride}, out);
                                out += stride;
                              }
                            }
                          }
                        });
}

template <typename T>
void Pool(KernelContext& ctx) {
  const T* x = ctx.Input("X").data<T>();
  T* out = ctx.Output("Out").data<T>();
  if (ctx.String("pooling_type") == "max") {
    ForEachWindow(ctx, [=](const Window& window, int64_t at) {
      T largest = std::numeric_limits<T>::lowest();
      // As in Paddle, a NaN lasts only until the next pixel.
      window.ForEachPixel([&](int64_t pixel) { largest = largest > x[pixel] ? largest : x[pixel]; });
      out[at] = largest;
    });
  } else {
    ForEachWindow(ctx, [=](const Window& window, int64_t at) {
      double sum = 0;
      window.ForEachPixel([&](int64_t pixel) { sum += x[pixel]; });
      out[at] = static_cast<T>(sum / window.divisor());
    });
  }
}

// Sums each line apart, so that threads can share one image, and rounding errors do not pile up.
void AverageWholeImages(CpuContext& cpu, const internal::Images& images, const float* x, float* out) {
  constexpr int64_t kLeastPixels = 256;
  const int64_t channels = images.channels;
  const int64_t lines = images.pixels() < 2 * kLeastPixels ? 1 : images.height;
  const int64_t pixels = images.pixels() / lines;
  const auto sum_rows = Sums<float>::Get().sum_rows;
  float* sums = cpu.Scratch<float>(images.count * lines * channels);
  cpu.ParallelFor(images.count * lines, GrainForBytes(pixels * channels * sizeof(float)),
                  [&](const Part& part) {
                    sum_rows({x + part.begin * pixels * channels, pixels, channels, channels},
                             part.end - part.begin, sums + part.begin * channels);
                  });
  sum_rows({sums, lines, channels, channels}, images.count, out);
  for (int64_t i = 0; i < images.count * channels; ++i) out[i] /= static_cast<float>(images.pixels());
}

template <std::same_as<float> T>
void TunedPool(KernelContext& ctx) {
  const internal::PoolShape pool(ctx);
  const internal::Images& input = pool.input;
  if (!input.channels_last || input.pixels() == 0) return Pool<T>(ctx);
  const std::span<const Side> rows = ListSides(ctx, pool.down, !ctx.Bool("exclusive"));
  const std::span<const Side> columns = ListSides(ctx, pool.across, !ctx.Bool("exclusive"));
  const T* x = ctx.Input("X").data<T>();
  T* out = ctx.Output("Out").data<T>();
  const bool is_max = ctx.String("pooling_type") == "max";
  const auto is_whole = [](std::span<const Side> sides, int64_t size) {
    return sides.size() == 1 && sides[0].end - sides[0].begin == size && sides[0].divisor == size;
  };
  if (!is_max && is_whole(rows, input.height) && is_whole(columns, input.width))
    return AverageWholeImages(ctx.cpu(), input, x, out);
  const int64_t line_size = pool.output.width * input.channels;
  ctx.cpu().ParallelFor(input.count * pool.output.height, GrainForBytes(4 * line_size * sizeof(T)),
                        [&](const Part& part) {
                          for (int64_t index = part.begin; index < part.end; ++index) {
                            const PoolLine line{x + input.PlaneStart(index / pool.output.height, 0),
                                                input.width,
                                                input.channels,
                                                rows[index % pool.output.height],
                                                columns,
                                                out + index * line_size};
                            is_max ? line.TakeMaxima() : line.TakeAverages();
                          }
                        });
}

template <typename T>
void PoolGrad(KernelContext& ctx) {
  const T* x = ctx.Input("X").data<T>();
  const T* out = ctx.Input("Out").data<T>();
  const T* out_grad = ctx.Input("Out@GRAD").data<T>();
  T* x_grad = ctx.Output("X@GRAD").data<T>();
  std::fill_n(x_grad, ctx.Output("X@GRAD").size(), T{0});
  if (ctx.String("pooling_type") == "max") {
    ForEachWindow(ctx, [=](const Window& window, int64_t at) {
      int64_t first = INT64_MAX;
      window.ForEachPixel(
          [&](int64_t pixel) { first = std::min(first, x[pixel] == out[at] ? pixel : first); });
      if (first != INT64_MAX) x_grad[first] += out_grad[at];
    });
  } else {
    ForEachWindow(ctx, [=](const Window& window, int64_t at) {
      const auto share = static_cast<T>(out_grad[at] / window.divisor());
      window.ForEachPixel([&](int64_t pixel) { x_grad[pixel] += share; });
    });
  }
}

// Adds a window's shares to one of its pixels. With `x`, each goes only to the first pixel that holds the
// maximum.
void HandOut(const float* x, const float* maxima, int64_t channels, float* __restrict shares,
             float* __restrict x_grad) {
  if (x == nullptr) return void(std::transform(shares, shares + channels, x_grad, x_grad, std::plus()));
  for (int64_t c = 0; c < channels; ++c) {
    const float share = shares[c];
    x_grad[c] += x[c] == maxima[c] ? share : 0;
    shares[c] = x[c] == maxima[c] ? 0 : share;
  }
}

// With the channels in the innermost loop. Windows may overlap, so each image belongs to one thread.
template <std::same_as<float> T>
void TunedPoolGrad(KernelContext& ctx) {
  const internal::PoolShape pool(ctx);
  if (!pool.input.channels_last) return PoolGrad<T>(ctx);
  const std::span<const Side> all_rows = ListSides(ctx, pool.down, !ctx.Bool("exclusive"));
  const std::span<const Side> all_columns = ListSides(ctx, pool.across, !ctx.Bool("exclusive"));
  const bool is_max = ctx.String("pooling_type") == "max";
  const int64_t channels = pool.input.channels;
  const int64_t size = pool.input.pixels() * channels;
  const T* x = ctx.Input("X").data<T>();
  T* x_grad = ctx.Output("X@GRAD").data<T>();
  ctx.cpu().ParallelFor(pool.input.count, GrainForBytes(4 * size), [&](const Part& part) {
    T* shares = part.cpu.Scratch<T>(channels);
    const T* out = ctx.Input("Out").data<T>() + pool.output.PlaneStart(part.begin, 0);
    const T* out_grad = ctx.Input("Out@GRAD").data<T>() + pool.output.PlaneStart(part.begin, 0);
    for (int64_t image = part.begin; image < part.end; ++image) {
      std::fill_n(x_grad + image * size, size, T{0});
      for (size_t i = 0; i < all_rows.size() * all_columns.size();
           ++i, out += channels, out_grad += channels) {
        const Window window{all_rows[i / all_columns.size()], all_columns[i % all_columns.size()],
                            image * size, pool.input.width * channels, channels};
        const auto divisor = static_cast<T>(is_max ? 1 : window.divisor());
        std::transform(out_grad, out_grad + channels, shares, [=](T grad) { return grad / divisor; });
        window.ForEachPixel([&](int64_t pixel) {
          HandOut(is_max ? x + pixel : nullptr, out, channels, shares, x_grad + pixel);
        });
      }
    }
  });
}

SCULL_REGISTER_TYPED_KERNEL(pool2d, Device::kCpu, Pool, float, double);
SCULL_REGISTER_TYPED_KERNEL(pool2d, Device::kCpu, TunedPool, float).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(pool2d_grad, Device::kCpu, PoolGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(pool2d_grad, Device::kCpu, TunedPoolGrad, float).Priority(kTuned);

}  // namespace
}  // namespace scull::cpu
