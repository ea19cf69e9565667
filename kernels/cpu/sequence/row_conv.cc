#include "kernels/cpu/grain.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void RowConv(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Tensor& filter = ctx.Input("Filter");
  const int64_t width = x.shape().back();
  const auto end_of_sequence = [&](int64_t row) {
    return x.lod().empty() ? (row / x.shape()[1] + 1) * x.shape()[1]
                           : *std::ranges::upper_bound(x.lod().back(), row);
  };
  T* out = ctx.Output("Out").data<T>();
  ctx.cpu().ParallelFor(x.size() / width, GrainForMultiplies(filter.size()), [&](const Part& part) {
    for (int64_t row = part.begin; row < part.end; ++row) {
      const int64_t taps = std::min(filter.shape()[0], end_of_sequence(row) - row);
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

SCULL_REGISTER_TYPED_KERNEL(row_conv, Device::kCpu, RowConv, float, double);

}  // namespace
}  // namespace scull::cpu
