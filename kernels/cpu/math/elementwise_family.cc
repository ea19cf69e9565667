#include "kernels/binary_functions.h"
#include "kernels/cpu/broadcast_loop.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/reduction.h"
#include "kernels/operand_shapes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T, typename Function>
void MapBlock(const BroadcastBlock block, const T* x, const T* y, T* out, const Function& function) {
  const auto& [left, right] = block.operands;
  for (int64_t row = 0; row < block.rows; ++row) {
    const T* xs = x + left.offset + row * left.row_stride;
    const T* ys = y + right.offset + row * right.row_stride;
    const int64_t at = block.offset + row * block.columns;
    // A loop for each kind of row, so that each is vectorized.
    if (left.repeats_along_row) {
      for (int64_t i = 0; i < block.columns; ++i) out[at + i] = function(at + i, *xs, ys[i]);
    } else if (right.repeats_along_row) {
      for (int64_t i = 0; i < block.columns; ++i) out[at + i] = function(at + i, xs[i], *ys);
    } else {
      for (int64_t i = 0; i < block.columns; ++i) out[at + i] = function(at + i, xs[i], ys[i]);
    }
  }
}

// Sets each element of `out` to function(index, x, y), with the elements of X and Y that broadcast to it.
template <typename T, typename Function>
void MapPairs(const KernelContext& ctx, Tensor& out, const Function& function) {
  const T* x = ctx.Input("X").data<T>();
  const T* y = ctx.Input("Y").data<T>();
  const auto shapes = OperandShapes(ctx);
  ctx.cpu().ParallelFor(out.size(), GrainForBytes(sizeof(T)), [&](const Part& part) {
    BroadcastLoop(out.shape(), shapes[0], shapes[1])
        .ForEachBlock(part.begin, part.end,
                      [&](const BroadcastBlock& block) { MapBlock(block, x, y, out.data<T>(), function); });
  });
}

// Sums share(x, y, grad) over the axes that the operand, of the aligned `shape`, was broadcast along.
template <typename T, T (*kShare)(T, T, T)>
void SumShares(const KernelContext& ctx, const Shape& shape, Tensor* sums) {
  if (sums == nullptr) return;
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  const CpuContext::ScratchScope scope(ctx.cpu());
  const bool was_broadcast = sums->size() != out_grad.size();
  Tensor shares = Tensor::Wrap({out_grad.dtype(), out_grad.shape()},
                               was_broadcast ? ctx.cpu().Scratch<T>(out_grad.size()) : sums->data<T>());
  MapPairs<T>(ctx, shares,
              [grads = out_grad.data<T>()](int64_t at, T x, T y) { return kShare(x, y, grads[at]); });
  if (was_broadcast) SumToShape<T>(ctx.cpu(), shares, shape, *sums);
}

template <typename Function>
struct Member {
  template <typename T>
  static void Forward(KernelContext& ctx) {
    MapPairs<T>(ctx, ctx.Output("Out"), [](int64_t /*at*/, T x, T y) { return Function::Of(x, y); });
  }

  template <typename T>
  static void Grad(KernelContext& ctx) {
    const auto [x_shape, y_shape] = OperandShapes(ctx);
    SumShares<T, Function::template GradX<T>>(ctx, x_shape, ctx.OptionalOutput("X@GRAD"));
    SumShares<T, Function::template GradY<T>>(ctx, y_shape, ctx.OptionalOutput("Y@GRAD"));
  }
};

template <typename T>
void Divide(KernelContext& ctx) {
  if constexpr (std::is_integral_v<T>) {
    const std::span divisors(ctx.Input("Y").data<T>(), ctx.Input("Y").size());
    const auto zero = std::ranges::find(divisors, 0);
    SCULL_CHECK(zero == divisors.end(), "element {} of Y is 0, which no integer can be divided by",
                zero - divisors.begin());
  }
  Member<binary::Div>::Forward<T>(ctx);
}

// The operands' elements may be gone.
template <typename T>
void SubGrad(KernelContext& ctx) {
  const auto [x_shape, y_shape] = OperandShapes(ctx);
  if (Tensor* grad = ctx.OptionalOutput("X@GRAD"))
    SumToShape<T>(ctx.cpu(), ctx.Input("Out@GRAD"), x_shape, *grad);
  if (Tensor* grad = ctx.OptionalOutput("Y@GRAD")) {
    SumToShape<T>(ctx.cpu(), ctx.Input("Out@GRAD"), y_shape, *grad);
    std::transform(grad->data<T>(), grad->data<T>() + grad->size(), grad->data<T>(), std::negate());
  }
}

SCULL_REGISTER_TYPED_KERNEL(elementwise_sub, Device::kCpu, Member<binary::Sub>::Forward, float, double,
                            int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(elementwise_sub_grad, Device::kCpu, SubGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(elementwise_mul, Device::kCpu, Member<binary::Mul>::Forward, float, double,
                            int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(elementwise_mul_grad, Device::kCpu, Member<binary::Mul>::Grad, float, double);
SCULL_REGISTER_TYPED_KERNEL(elementwise_div, Device::kCpu, Divide, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(elementwise_div_grad, Device::kCpu, Member<binary::Div>::Grad, float, double);
SCULL_REGISTER_TYPED_KERNEL(elementwise_max, Device::kCpu, Member<binary::Max>::Forward, float, double,
                            int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(elementwise_max_grad, Device::kCpu, Member<binary::Max>::Grad, float, double);
SCULL_REGISTER_TYPED_KERNEL(elementwise_min, Device::kCpu, Member<binary::Min>::Forward, float, double,
                            int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(elementwise_min_grad, Device::kCpu, Member<binary::Min>::Grad, float, double);

}  // namespace
}  // namespace scull::cpu
