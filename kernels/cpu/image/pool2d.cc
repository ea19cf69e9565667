#include <limits>

#include "framework/image_shapes.h"
#include "kernels/cpu/grain.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// One side of a window: the inputs [begin, end), and their factor in an average's divisor.
struct Side {
  int64_t begin;
  int64_t end;
  int64_t divisor;
};

std::span<const Side> ListSides(const KernelContext& ctx, const internal::Slide& slide) {
  const bool is_adaptive = ctx.Bool("adaptive");
  const bool counts_padding = !is_adaptive && !ctx.Bool("exclusive");
  Side* sides = ctx.cpu().Scratch<Side>(slide.outputs);
  for (int64_t i = 0; i < slide.outputs; ++i) {
    const int64_t begin = is_adaptive ? i * slide.inputs / slide.outputs : slide.InputOf(i, 0);
    const int64_t end = is_adaptive ? DivideRoundingUp((i + 1) * slide.inputs, slide.outputs)
                                    : std::min(begin + slide.taps, slide.inputs + slide.padding);
    sides[i] = {std::max<int64_t>(begin, 0), std::min(end, slide.inputs), end - begin};
    if (!counts_padding) sides[i].divisor = sides[i].end - sides[i].begin;
  }
  return {sides, sides + slide.outputs};
}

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
  const std::span<const Side> all_rows = ListSides(ctx, pool.down);
  const std::span<const Side> all_columns = ListSides(ctx, pool.across);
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

SCULL_REGISTER_TYPED_KERNEL(pool2d, Device::kCpu, Pool, float, double);
SCULL_REGISTER_TYPED_KERNEL(pool2d_grad, Device::kCpu, PoolGrad, float, double);

}  // namespace
}  // namespace scull::cpu
