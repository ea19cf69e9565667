#include <cmath>

#include "kernels/axis_split.h"
#include "kernels/cpu/grain.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void Renorm(KernelContext& ctx) {
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), ctx.Int("axis"));
  const double order = ctx.Float("p");
  const double limit = ctx.Float("max_norm");
  const T* x = ctx.Input("X").data<T>();
  T* out = ctx.Output("Out").data<T>();
  const auto for_each_element = [&](int64_t slice, const auto& visit) {
    for (int64_t row = slice * split.inner; row < split.size(); row += split.length * split.inner) {
      for (int64_t i = row; i < row + split.inner; ++i) visit(i);
    }
  };
  ctx.cpu().ParallelFor(split.length, GrainForBytes(split.lanes() * sizeof(T)), [&](const Part& part) {
    for (int64_t slice = part.begin; slice < part.end; ++slice) {
      double total = 0;
      for_each_element(slice, [&](int64_t i) {
        const double size = std::abs(x[i]);
        total = std::isinf(order) ? std::max(total, size) : total + std::pow(size, order);
      });
      const double norm = std::isinf(order) ? total : std::pow(total, 1 / order);
      const auto factor = static_cast<T>(norm > limit ? limit / norm : 1);
      for_each_element(slice, [&](int64_t i) { out[i] = x[i] * factor; });
    }
  });
}

SCULL_REGISTER_TYPED_KERNEL(renorm, Device::kCpu, Renorm, float, double);

}  // namespace
}  // namespace scull::cpu
