#include "kernels/cpu/cast_tensor.h"
#include "kernels/cpu/reduction.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/views.h"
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
  const Tensor& x = ctx.Input("Input");
  const std::span sums(ctx.Output("Out").data<T>(), ctx.Output("Out").size());
  std::ranges::fill(sums, 0);
  if (x.size() == 0) return;
  const StridedView diagonals = ViewDiagonals(ctx, x.shape(), ctx.Int("axis1"), ctx.Int("axis2"));
  const int64_t length = diagonals[diagonals.rank() - 1].size;
  if (length == 0) return;
  Tensor terms = ScratchTensor(ctx.cpu(), x.dtype(), {std::ssize(sums), length});
  CopyFromView(ctx.cpu(), x, diagonals, terms);
  for (const T* term = terms.data<T>(); T & sum : sums) {
    for (int64_t i = 0; i < length; ++i) sum = WrappingAdd(sum, *term++);
  }
}

SCULL_REGISTER_TYPED_KERNEL(reduce_as, Device::kCpu, ReduceAs, float, double, bool, uint8_t, int8_t, int16_t,
                            int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(trace, Device::kCpu, Trace, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::cpu
