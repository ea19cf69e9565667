#include "kernels/axis_split.h"
#include "kernels/cpu/grain.h"
#include "kernels/wrapping.h"
#include "operators/broadcasting.h"
#include "operators/math/cross_axis.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void Cross(KernelContext& ctx) {
  using Term = WrappingType<T>;
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), ReadCrossAxis(ctx));
  const T* x = ctx.Input("X").data<T>();
  const T* y = ctx.Input("Y").data<T>();
  T* out = ctx.Output("Out").data<T>();
  ctx.cpu().ParallelFor(split.lanes(), GrainForBytes(3 * sizeof(T)), [&](const Part& part) {
    for (int64_t lane = part.begin; lane < part.end; ++lane) {
      const auto at = [&, start = split.LaneStart(lane)](int i) { return start + i % 3 * split.inner; };
      const auto term = [&](int i, int j) {
        return static_cast<Term>(x[at(i)]) * static_cast<Term>(y[at(j)]);
      };
      for (int i = 0; i < 3; ++i) out[at(i)] = static_cast<T>(term(i + 1, i + 2) - term(i + 2, i + 1));
    }
  });
}

// Where each element of a grid lies in `whole`, if its neighbours are `spacing` apart on each axis.
const int64_t* PlaceGrid(CpuContext& cpu, const Shape& grid, const Shape& spacing, const Shape& whole) {
  int64_t* places = cpu.Scratch<int64_t>(grid.Count());
  places[0] = 0;
  for (int axis = grid.rank() - 1; axis >= 0; --axis) {
    const int64_t placed = grid.Count(axis + 1, grid.rank());
    const int64_t step = spacing[axis] * whole.Count(axis + 1, whole.rank());
    for (int64_t i = placed; i < placed * grid[axis]; ++i) places[i] = places[i - placed] + step;
  }
  return places;
}

template <typename T>
void Kron(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Tensor& y = ctx.Input("Y");
  Tensor& out = ctx.Output("Out");
  const auto [grid, block] = AlignOperands(x.shape(), y.shape(), -1);
  const int64_t* corners = PlaceGrid(ctx.cpu(), grid, block, out.shape());
  const int64_t* places = PlaceGrid(ctx.cpu(), block, Shape::Filled(out.rank(), 1), out.shape());
  const std::span factors(y.data<T>(), y.size());
  ctx.cpu().ParallelFor(x.size(), GrainForBytes(factors.size_bytes()), [&](const Part& part) {
    for (int64_t i = part.begin; i < part.end; ++i) {
      const T scale = x.data<T>()[i];
      T* corner = out.data<T>() + corners[i];
      for (size_t j = 0; j < factors.size(); ++j) corner[places[j]] = WrappingMultiply(scale, factors[j]);
    }
  });
}

SCULL_REGISTER_TYPED_KERNEL(cross, Device::kCpu, Cross, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(kron, Device::kCpu, Kron, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::cpu
