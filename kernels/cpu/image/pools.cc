#include <cmath>
#include <limits>
#include <utility>

#include "kernels/cpu/fill_tensor.h"
#include "kernels/cpu/image/pool_windows.h"
#include "kernels/cpu/optional_data.h"
#include "kernels/fractional_sides.h"
#include "operators/image/volumes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

using internal::Slide;
using internal::Volumes;

struct Windows {
  const Tensor& x;
  Volumes volumes;
  std::array<std::span<const Side>, 3> sides{};
};

Windows SlidingWindows(const KernelContext& ctx, int axes, bool counts_padding = false) {
  Windows windows{ctx.Input("X"), internal::PooledVolumes(ctx, axes)};
  for (int axis = 0; axis < 3; ++axis)
    windows.sides[axis] = ListSides(ctx, windows.volumes.slides[axis], counts_padding);
  return windows;
}

Windows FractionalWindows(KernelContext& ctx, int axes) {
  const Volumes volumes = internal::FractionalVolumes(ctx, axes);
  return {ctx.Input("x"), volumes, ListFractionalSides(ctx, volumes)};
}

// Calls visit(the offset in Out, the divisor of an average, for_each) for each window, where for_each(take)
// calls take(the offset in X, the pixel) for all in it. A plane belongs to one thread.
template <typename Visitor>
void ForEachWindow(const KernelContext& ctx, const Windows& windows, const Visitor& visit) {
  const Volumes& volumes = windows.volumes;
  const int64_t inputs = volumes.CountPixels(&Slide::inputs);
  const int64_t outputs = volumes.CountPixels(&Slide::outputs);
  const int64_t height = volumes.slides[1].inputs;
  const int64_t width = volumes.slides[2].inputs;
  const int64_t stride = volumes.channels_last ? volumes.channels : 1;
  const auto pixels_of = [=](int64_t plane, Side layers, Side rows, Side columns) {
    return [=](const auto& take) {
      for (int64_t z = layers.begin; z < layers.end; ++z) {
        for (int64_t y = rows.begin; y < rows.end; ++y) {
          const int64_t row = (z * height + y) * width;
          for (int64_t pixel = row + columns.begin; pixel < row + columns.end; ++pixel)
            take(plane + pixel * stride, pixel);
        }
      }
    };
  };
  ctx.cpu().ParallelFor(
      volumes.count * volumes.channels, GrainForBytes(inputs * sizeof(float)), [&](const Part& part) {
        for (int64_t index = part.begin; index < part.end; ++index) {
          const int64_t lane = index % stride;
          int64_t at = (index - lane) * outputs + lane;
          for (const Side& layers : windows.sides[0]) {
            for (const Side& rows : windows.sides[1]) {
              const double area = static_cast<double>(layers.divisor) * static_cast<double>(rows.divisor);
              for (const Side& columns : windows.sides[2]) {
                visit(at, area * static_cast<double>(columns.divisor),
                      pixels_of((index - lane) * inputs + lane, layers, rows, columns));
                at += stride;
              }
            }
          }
        }
      });
}

// Starts each window from `start`, calls add(sum, element, its pixel) for all in it, and then
// finish(sum, the divisor of an average, the offset in Out).
template <typename T, typename Sum, typename Add, typename Finish>
void Reduce(const KernelContext& ctx, const Windows& windows, Sum start, const Add& add,
            const Finish& finish) {
  ForEachWindow(ctx, windows, [&, x = windows.x.data<T>()](int64_t at, double divisor, const auto& for_each) {
    Sum sum = start;
    for_each([&](int64_t offset, int64_t pixel) { add(sum, x[offset], pixel); });
    finish(sum, divisor, at);
  });
}

// Adds each window's gradient to the first pixel in it that is_chosen(offset in X, pixel, offset in Out).
template <typename T, typename Predicate>
void PassToChosen(const KernelContext& ctx, const Windows& windows, const Predicate& is_chosen) {
  const T* arriving = ctx.Input("Out@GRAD").data<T>();
  T* grad = ctx.Output("X@GRAD").data<T>();
  ForEachWindow(ctx, windows, [&](int64_t at, double /*divisor*/, const auto& for_each) {
    T left = arriving[at];
    for_each([&](int64_t offset, int64_t pixel) {
      if (is_chosen(offset, pixel, at)) grad[offset] += std::exchange(left, T{0});
    });
  });
}

template <typename T>
void Pool3dGrad(KernelContext& ctx) {
  const Windows windows = SlidingWindows(ctx, 3, !ctx.Bool("exclusive"));
  FillTensor(ctx.cpu(), 0, ctx.Output("X@GRAD"));
  if (ctx.String("pooling_type") == "max") {
    return PassToChosen<T>(
        ctx, windows,
        [x = windows.x.data<T>(), out = ctx.Input("Out").data<T>()](
            int64_t offset, int64_t /*pixel*/, int64_t at) { return x[offset] == out[at]; });
  }
  const T* arriving = ctx.Input("Out@GRAD").data<T>();
  T* grad = ctx.Output("X@GRAD").data<T>();
  ForEachWindow(ctx, windows, [=](int64_t at, double divisor, const auto& for_each) {
    for_each(
        [=](int64_t offset, int64_t /*pixel*/) { grad[offset] += static_cast<T>(arriving[at] / divisor); });
  });
}

template <typename T>
void MaxPoolGrad(KernelContext& ctx) {
  FillTensor(ctx.cpu(), 0, ctx.Output("X@GRAD"));
  PassToChosen<T>(ctx, SlidingWindows(ctx, ctx.Input("X").rank() - 2),
                  [mask = ctx.Input("Mask").data<int32_t>()](int64_t /*offset*/, int64_t pixel, int64_t at) {
                    return mask[at] == pixel;
                  });
}

template <typename T>
void Pool3d(KernelContext& ctx) {
  const Windows windows = SlidingWindows(ctx, 3, !ctx.Bool("exclusive"));
  T* out = ctx.Output("Out").data<T>();
  if (ctx.String("pooling_type") == "max") {
    Reduce<T>(
        ctx, windows, std::numeric_limits<T>::lowest(),
        [](T& most, T value, int64_t /*pixel*/) { most = most > value ? most : value; },
        [=](T most, double /*divisor*/, int64_t at) { out[at] = most; });
  } else {
    Reduce<T>(
        ctx, windows, 0.0, [](double& sum, T value, int64_t /*pixel*/) { sum += value; },
        [=](double sum, double divisor, int64_t at) { out[at] = static_cast<T>(sum / divisor); });
  }
}

template <typename T>
void LpPool(KernelContext& ctx) {
  const auto power = static_cast<T>(ctx.Float("norm_type"));
  T* out = ctx.Output("Out").data<T>();
  Reduce<T>(
      ctx, SlidingWindows(ctx, 2), 0.0,
      [=](double& sum, T value, int64_t /*pixel*/) {
        sum += power == 2 ? value * value : std::pow(value, power);
      },
      [=](double sum, double /*divisor*/, int64_t at) {
        out[at] = std::pow(static_cast<T>(sum), 1 / power);
      });
}

template <typename T>
void FindMaxima(const KernelContext& ctx, const Windows& windows, Name values, Name positions) {
  struct Maximum {
    T value = std::numeric_limits<float>::lowest();
    int64_t pixel = -1;
  };
  SCULL_CHECK(windows.volumes.CountPixels(&Slide::inputs) <= INT32_MAX,
              "the images have too many pixels for an int32 mask");
  T* out = ctx.Output(values).data<T>();
  int32_t* mask = DataOrNull<int32_t>(ctx.OptionalOutput(positions));
  Reduce<T>(
      ctx, windows, Maximum(),
      [](Maximum& most, T value, int64_t pixel) {
        // Without a branch, which could not be predicted.
        most.pixel += (pixel - most.pixel) * (value > most.value);
        most.value = std::max(most.value, value);
      },
      [=](const Maximum& most, double /*divisor*/, int64_t at) {
        out[at] = most.value;
        if (mask != nullptr) mask[at] = static_cast<int32_t>(most.pixel);
      });
}

template <typename T>
void MaxPool(KernelContext& ctx) {
  FindMaxima<T>(ctx, SlidingWindows(ctx, ctx.Input("X").rank() - 2), "Out", "Mask");
}

template <typename T>
void FractionalMaxPool(KernelContext& ctx) {
  FindMaxima<T>(ctx, FractionalWindows(ctx, ctx.Input("x").rank() - 2), "out", "mask");
}

SCULL_REGISTER_TYPED_KERNEL(pool3d_grad, Device::kCpu, Pool3dGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(max_pool2d_with_index_grad, Device::kCpu, MaxPoolGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(max_pool3d_with_index_grad, Device::kCpu, MaxPoolGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(pool3d, Device::kCpu, Pool3d, float, double);
SCULL_REGISTER_TYPED_KERNEL(private_lp_pool2d, Device::kCpu, LpPool, float, double);
SCULL_REGISTER_TYPED_KERNEL(max_pool2d_with_index, Device::kCpu, MaxPool, float, double);
SCULL_REGISTER_TYPED_KERNEL(max_pool3d_with_index, Device::kCpu, MaxPool, float, double);
SCULL_REGISTER_TYPED_KERNEL(fractional_max_pool2d, Device::kCpu, FractionalMaxPool, float, double);
SCULL_REGISTER_TYPED_KERNEL(fractional_max_pool3d, Device::kCpu, FractionalMaxPool, float, double);

}  // namespace
}  // namespace scull::cpu
