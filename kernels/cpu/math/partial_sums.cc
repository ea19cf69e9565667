#include "kernels/cpu/cast_tensor.h"
#include "kernels/cpu/reduction.h"
#include "kernels/wrapping.h"
#include "operators/broadcasting.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void ReduceAs(KernelContext& ctx) {
  using Sum = std::conditional_t<std::is_integral_v<T>, int64_t, T>;
  const Tensor terms = CastTo<Sum>(ctx.cpu(), ctx.Input("x"));
  Tensor& out = ctx.Output("out");
  SumToShape<Sum>(ctx.cpu(), terms, AlignRight(out.shape(), terms.rank()), out);
}

template <typename T>
void Trace(KernelContext& ctx) {
  const Shape& shape = ctx.Input("Input").shape();
  const auto stride = [&](int axis) { return shape.Count(axis + 1, shape.rank()); };
  const int down = shape.ResolveAxis(ctx.Int("axis1"));
  const int across = shape.ResolveAxis(ctx.Int("axis2"));
  const int64_t offset = std::clamp(ctx.Int("offset"), -shape[down], shape[across]);
  const int64_t row = std::max<int64_t>(-offset, 0);
  const int64_t column = std::max<int64_t>(offset, 0);
  const int64_t length = std::min(shape[down] - row, shape[across] - column);

  const T* x = ctx.Input("Input").data<T>();
  const std::span sums(ctx.Output("Out").data<T>(), ctx.Output("Out").size());
  std::ranges::fill(sums, 0);
  if (length == 0) return;
  const int64_t step = stride(down) + stride(across);
  for (int64_t matrix = 0; matrix < std::ssize(sums); ++matrix) {
    int64_t start = row * stride(down) + column * stride(across);
    int64_t rest = matrix;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      if (axis == down || axis == across) continue;
      start += rest % shape[axis] * stride(axis);
      rest /= shape[axis];
    }
    for (int64_t i = 0; i < length; ++i) sums[matrix] = WrappingAdd(sums[matrix], x[start + i * step]);
  }
}

SCULL_REGISTER_TYPED_KERNEL(reduce_as, Device::kCpu, ReduceAs, float, double, bool, uint8_t, int8_t, int16_t,
                            int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(trace, Device::kCpu, Trace, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::cpu
