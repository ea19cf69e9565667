#include "kernels/cuda/casting.h"
#include "kernels/cuda/reduction.h"
#include "kernels/cuda/strided_copy.h"
#include "kernels/views.h"
#include "operators/broadcasting.h"

namespace scull::cuda {
namespace {

template <typename T>
void ReduceAs(KernelContext& ctx) {
  using Total = std::conditional_t<std::is_integral_v<T>, int64_t, T>;
  Stream& stream = StreamOf(ctx);
  const Tensor& x = ctx.Input("x");
  const Tensor& out = ctx.Output("out");
  SumToShape(stream, ElementsAs<Total>(stream, x), x.shape(), AlignRight(out.shape(), x.rank()),
             Elements<Total>(out));
}

template <typename T>
void Trace(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const Tensor& x = ctx.Input("Input");
  const Tensor& out = ctx.Output("Out");
  if (x.size() == 0) return Clear(stream, out);
  const StridedView diagonals = ViewDiagonals(ctx, x.shape(), ctx.Int("axis1"), ctx.Int("axis2"));
  const int64_t length = diagonals[diagonals.rank() - 1].size;
  T* terms = stream.Scratch<T>(out.size() * length);
  CopyFromView(stream, Elements<T>(x), diagonals, terms);
  SumToShape<T>(stream, terms, {out.size(), length}, {out.size(), 1}, Elements<T>(out));
}

SCULL_REGISTER_TYPED_KERNEL(reduce_as, Device::kCuda, ReduceAs, float, double, bool, uint8_t, int8_t, int16_t,
                            int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(trace, Device::kCuda, Trace, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::cuda
