#include "kernels/cpu/grain.h"
#include "kernels/cpu/reduction.h"
#include "kernels/cpu/simd/sums.h"
#include "kernels/operand_shapes.h"
#include "kernels/wrapping.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void ReferenceAdd(KernelContext& ctx) {
  const T* x = ctx.Input("X").data<T>();
  const T* y = ctx.Input("Y").data<T>();
  Tensor& out = ctx.Output("Out");
  const auto [x_shape, y_shape] = OperandShapes(ctx);
  for (int64_t element = 0; element < out.size(); ++element) {
    out.data<T>()[element] =
        WrappingAdd(x[SourceOf(element, out.shape(), x_shape)], y[SourceOf(element, out.shape(), y_shape)]);
  }
}

template <typename T>
void Add(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Tensor& y = ctx.Input("Y");
  Tensor& out = ctx.Output("Out");
  const auto add = [&, add_block = Sums<T>::Get().add](const BroadcastBlock& block) {
    add_block(block, x.data<T>(), y.data<T>(), out.data<T>());
  };
  ctx.cpu().ParallelFor(out.size(), GrainForBytes(sizeof(T)), [&](const Part& part) {
    if (x.size() == out.size() && y.size() == out.size())
      return add(BroadcastBlock::Flat(part.begin, part.end));
    const auto shapes = OperandShapes(ctx);
    BroadcastLoop(out.shape(), shapes[0], shapes[1]).ForEachBlock(part.begin, part.end, add);
  });
}

void SumBack(KernelContext& ctx, SumToShapeFunction sum_to_shape) {
  const auto [x_shape, y_shape] = OperandShapes(ctx);
  if (Tensor* grad = ctx.OptionalOutput("X@GRAD"))
    sum_to_shape(ctx.cpu(), ctx.Input("Out@GRAD"), x_shape, *grad);
  if (Tensor* grad = ctx.OptionalOutput("Y@GRAD"))
    sum_to_shape(ctx.cpu(), ctx.Input("Out@GRAD"), y_shape, *grad);
}

template <typename T>
void ReferenceAddGrad(KernelContext& ctx) {
  SumBack(ctx, ReferenceSumToShape<T>);
}

template <typename T>
void AddGrad(KernelContext& ctx) {
  SumBack(ctx, SumToShape<T>);
}

SCULL_REGISTER_TYPED_KERNEL(elementwise_add, Device::kCpu, ReferenceAdd, float, double, int32_t, int64_t)
    .MayOverwrite("X");
SCULL_REGISTER_TYPED_KERNEL(elementwise_add, Device::kCpu, Add, float, double, int32_t, int64_t)
    .Priority(kTuned)
    .MayOverwrite("X");
SCULL_REGISTER_TYPED_KERNEL(elementwise_add_grad, Device::kCpu, ReferenceAddGrad, float, double, int32_t,
                            int64_t);
SCULL_REGISTER_TYPED_KERNEL(elementwise_add_grad, Device::kCpu, AddGrad, float, double, int32_t, int64_t)
    .Priority(kTuned);

}  // namespace
}  // namespace scull::cpu
