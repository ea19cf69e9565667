#include <cmath>

#include "kernels/axis_split.h"
#include "kernels/divisor.h"
#include "kernels/portable/device.h"

namespace scull::portable {
namespace {

template <typename T>
void Renorm(KernelContext& ctx) {
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), ctx.Int("axis"));
  const Divisor inner(split.inner);
  const double order = ctx.Float("p");
  const double limit = ctx.Float("max_norm");
  const T* x = ctx.Input("X").data<T>();
  T* out = ctx.Output("Out").data<T>();
  ForEachTeam(ctx, split.length, split.lanes(), 32, [=] SCULL_ON_DEVICE(const Team& team, int64_t slice) {
    const auto element = [&](int64_t i) {
      return i + (i / inner * (split.length - 1) + slice) * split.inner;
    };
    const auto size = [&](int64_t i) { return std::abs(double{x[element(i)]}); };
    const auto power = [&](int64_t i) { return std::pow(size(i), order); };
    const double norm = std::isinf(order)
                            ? std::max(team.Reduce<Max<double>>(split.lanes(), size), 0.0)
                            : std::pow(team.Reduce<Sum<double>>(split.lanes(), power), 1 / order);
    const auto factor = static_cast<T>(norm > limit ? limit / norm : 1);
    team.ForEach(split.lanes(), [&](int64_t i) { out[element(i)] = x[element(i)] * factor; });
  });
}

SCULL_REGISTER_TYPED_KERNEL(renorm, kDevice, Renorm, float, double);

}  // namespace
}  // namespace scull::portable
