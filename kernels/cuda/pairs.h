#pragma once

#include "kernels/cuda/broadcast.h"
#include "kernels/cuda/casting.h"
#include "kernels/operand_shapes.h"

namespace scull::cuda {

// Two operands, and their shapes at the rank of the result.
struct Pairs {
  const Tensor& x;
  const Tensor& y;
  std::array<Shape, 2> shapes;
};

inline Pairs ReadXAndY(const KernelContext& ctx) {
  return {ctx.Input("X"), ctx.Input("Y"), OperandShapes(ctx)};
}

// Out = function(x, y)
template <typename T, typename Result, typename Function>
void MapPairs(const KernelContext& ctx, const Pairs& pairs, Result* out, const Function& function) {
  const Shape& shape = ctx.Output("Out").shape();
  const BroadcastIndex in_x(shape, pairs.shapes[0]);
  const BroadcastIndex in_y(shape, pairs.shapes[1]);
  const T* x = ElementsAs<T>(StreamOf(ctx), pairs.x);
  const T* y = ElementsAs<T>(StreamOf(ctx), pairs.y);
  Tabulate(StreamOf(ctx), shape.Count(), out,
           [=] __device__(int64_t i) { return function(x[in_x(i)], y[in_y(i)]); });
}

}  // namespace scull::cuda
