#include "kernels/cpu/fill_tensor.h"
#include "kernels/cpu/optional_data.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// Those that stay within the row's sequence.
int64_t CountTaps(const Tensor& x, const Tensor& filter, int64_t row) {
  const int64_t end = x.lod().empty() ? (row / x.shape()[1] + 1) * x.shape()[1]
                                      : *std::ranges::upper_bound(x.lod().back(), row);
  return std::min(filter.shape()[0], end - row);
}

template <typename T>
void RowConv(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Tensor& filter = ctx.Input("Filter");
  const int64_t width = x.shape().back();
  T* out = ctx.Output("Out").data<T>();
  ctx.cpu().ParallelFor(x.size() / width, GrainForMultiplies(filter.size()), [&](const Part& part) {
    for (int64_t row = part.begin; row < part.end; ++row) {
      const int64_t taps = CountTaps(x, filter, row);
      T* sums = out + row * width;
      std::fill_n(sums, width, T{0});
      for (int64_t tap = 0; tap < taps; ++tap) {
        const T* step = x.data<T>() + (row + tap) * width;
        const T* weights = filter.data<T>() + tap * width;
        for (int64_t i = 0; i < width; ++i) sums[i] += step[i] * weights[i];
      }
    }
  });
}

template <typename T>
void RowConvGrad(KernelContext& ctx) {
  ClearWanted(ctx, {"X@GRAD", "Filter@GRAD"});
  const Tensor& x = ctx.Input("X");
  const Tensor& filter = ctx.Input("Filter");
  const int64_t width = x.shape().back();
  T* x_grad = DataOrNull<T>(ctx.OptionalOutput("X@GRAD"));
  T* filter_grad = DataOrNull<T>(ctx.OptionalOutput("Filter@GRAD"));
  for (int64_t row = 0; row * width < x.size(); ++row) {
    const T* arriving = ctx.Input("Out@GRAD").data<T>() + row * width;
    for (int64_t i = 0, end = CountTaps(x, filter, row) * width; i < end; ++i) {
      if (x_grad != nullptr) x_grad[row * width + i] += arriving[i % width] * filter.data<T>()[i];
      if (filter_grad != nullptr) filter_grad[i] += arriving[i % width] * x.data<T>()[row * width + i];
    }
  }
}

SCULL_REGISTER_TYPED_KERNEL(row_conv, Device::kCpu, RowConv, float, double);
SCULL_REGISTER_TYPED_KERNEL(row_conv_grad, Device::kCpu, RowConvGrad, float, double);

}  // namespace
}  // namespace scull::cpu
