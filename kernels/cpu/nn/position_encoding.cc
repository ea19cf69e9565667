#include <cmath>

#include "kernels/cpu/grain.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

int64_t PositionOf(const Tensor& x, int64_t row) {
  if (x.rank() == 3) return row % x.shape()[1];
  return row - *std::prev(std::ranges::upper_bound(x.lod()[0], row));
}

template <typename T>
void AddPositionEncoding(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const int64_t width = x.shape().back();
  const int64_t half = width / 2;
  const double alpha = ctx.Float("alpha");
  const double beta = ctx.Float("beta");
  auto* periods = ctx.cpu().Scratch<double>(half);
  for (int64_t i = 0; i < half; ++i)
    periods[i] = std::pow(10000.0, half == 1 ? 1 : static_cast<double>(i) / static_cast<double>(half - 1));
  ctx.cpu().ParallelFor(x.size() / width, GrainForMultiplies(20 * width), [&](const Part& part) {
    for (int64_t row = part.begin; row < part.end; ++row) {
      const auto position = static_cast<double>(PositionOf(x, row));
      const T* from = x.data<T>() + row * width;
      T* to = ctx.Output("Out").data<T>() + row * width;
      for (int64_t i = 0; i < half; ++i) {
        to[i] = static_cast<T>(alpha * from[i] + beta * std::sin(position / periods[i]));
        to[half + i] = static_cast<T>(alpha * from[half + i] + beta * std::cos(position / periods[i]));
      }
    }
  });
}

SCULL_REGISTER_TYPED_KERNEL(add_position_encoding, Device::kCpu, AddPositionEncoding, float, double);

}  // namespace
}  // namespace scull::cpu
