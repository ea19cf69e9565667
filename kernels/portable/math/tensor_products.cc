#include "kernels/lane_index.h"
#include "kernels/portable/device.h"
#include "kernels/wrapping.h"
#include "operators/broadcasting.h"
#include "operators/math/cross_axis.h"

namespace scull::portable {
namespace {

template <typename T>
void Cross(KernelContext& ctx) {
  using Term = WrappingType<T>;
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), ReadCrossAxis(ctx));
  const LaneIndex lanes(split);
  const T* x = ctx.Input("X").data<T>();
  const T* y = ctx.Input("Y").data<T>();
  T* out = ctx.Output("Out").data<T>();
  ForEach(ctx, split.lanes(), 24, [=] SCULL_ON_DEVICE(int64_t lane) {
    const int64_t first = lanes.Start(lane);
    const int64_t second = first + lanes.step();
    const int64_t third = second + lanes.step();
    const auto area = [&](int64_t i, int64_t j) {
      return static_cast<T>(static_cast<Term>(x[i]) * static_cast<Term>(y[j]) -
                            static_cast<Term>(x[j]) * static_cast<Term>(y[i]));
    };
    out[first] = area(second, third);
    out[second] = area(third, first);
    out[third] = area(first, second);
  });
}

// Where each element of a grid lies in `whole`, if its neighbours are `spacing` apart on each axis.
const int64_t* PlaceGrid(const KernelContext& ctx, const Shape& grid, const Shape& spacing,
                         const Shape& whole) {
  const std::span places(ctx.cpu().Scratch<int64_t>(grid.Count()), grid.Count());
  places[0] = 0;
  for (int axis = grid.rank() - 1; axis >= 0; --axis) {
    const int64_t placed = grid.Count(axis + 1, grid.rank());
    const int64_t step = spacing[axis] * whole.Count(axis + 1, whole.rank());
    for (int64_t i = placed; i < placed * grid[axis]; ++i) places[i] = places[i - placed] + step;
  }
  return Upload<int64_t>(ctx, places);
}

template <typename T>
void Kron(KernelContext& ctx) {
  const Shape& shape = ctx.Output("Out").shape();
  const auto [grid, block] = AlignOperands(ctx.Input("X").shape(), ctx.Input("Y").shape(), -1);
  const int64_t* corners = PlaceGrid(ctx, grid, block, shape);
  const int64_t* places = PlaceGrid(ctx, block, Shape::Filled(shape.rank(), 1), shape);
  const int64_t factors = block.Count();
  const T* x = ctx.Input("X").data<T>();
  const T* y = ctx.Input("Y").data<T>();
  T* out = ctx.Output("Out").data<T>();
  ForEachTeam(ctx, grid.Count(), factors, 8, [=] SCULL_ON_DEVICE(const Team& team, int64_t i) {
    const T scale = x[i];
    T* corner = out + corners[i];
    team.ForEach(factors, [&](int64_t j) { corner[places[j]] = WrappingMultiply(scale, y[j]); });
  });
}

SCULL_REGISTER_TYPED_KERNEL(cross, kDevice, Cross, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(kron, kDevice, Kron, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::portable
