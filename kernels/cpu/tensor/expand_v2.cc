#include <cstring>

#include "framework/broadcasting.h"
#include "kernels/cpu/broadcast_loop.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/reduction.h"
#include "kernels/cpu/simd/copies.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void ReferenceExpand(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  Tensor& out = ctx.Output("Out");
  const Shape source = AlignRight(x.shape(), out.rank());
  const size_t size = SizeOf(x.dtype());
  for (int64_t element = 0; element < out.size(); ++element) {
    std::memcpy(out.bytes() + element * size, x.bytes() + SourceOf(element, out.shape(), source) * size,
                size);
  }
}

void Expand(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  Tensor& out = ctx.Output("Out");
  const auto size = static_cast<int64_t>(SizeOf(x.dtype()));
  if (size > 8) return ReferenceExpand(ctx);
  const BroadcastLoop loop(out.shape(), AlignRight(x.shape(), out.rank()));
  ctx.cpu().ParallelFor(out.size(), GrainForBytes(size), [&](const Part& part) {
    loop.ForEachBlock(part.begin, part.end, [&](const BroadcastBlock& block) {
      const BroadcastBlock::Operand& source = block.operands[0];
      const StridedRows<const std::byte> from{x.bytes() + source.offset * size, source.row_stride * size};
      std::byte* to = out.bytes() + block.offset * size;
      const int64_t width = block.columns * size;
      if (source.repeats_along_row) {
        RepeatAlongRows(from, size, to, block.rows, width);
      } else {
        CopyRows(from, {to, width}, block.rows, width, ChooseStores(static_cast<int64_t>(out.byte_size())));
      }
    });
  });
}

void SumBack(KernelContext& ctx, SumToShapeFunction sum_to_shape) {
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  Tensor& x_grad = ctx.Output("X@GRAD");
  sum_to_shape(ctx.cpu(), out_grad, AlignRight(x_grad.shape(), out_grad.rank()), x_grad);
}

template <typename T>
void ReferenceExpandGrad(KernelContext& ctx) {
  SumBack(ctx, ReferenceSumToShape<T>);
}

template <typename T>
void ExpandGrad(KernelContext& ctx) {
  SumBack(ctx, SumToShape<T>);
}

SCULL_REGISTER_KERNEL(expand_v2, Device::kCpu, ReferenceExpand);
SCULL_REGISTER_KERNEL(expand_v2, Device::kCpu, Expand).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(expand_v2_grad, Device::kCpu, ReferenceExpandGrad, float, double, int32_t,
                            int64_t);
SCULL_REGISTER_TYPED_KERNEL(expand_v2_grad, Device::kCpu, ExpandGrad, float, double, int32_t, int64_t)
    .Priority(kTuned);

}  // namespace
}  // namespace scull::cpu
