#include "kernels/binary_functions.h"
#include "kernels/cuda/pairs.h"
#include "kernels/cuda/reduction.h"
#include "operators/nn/prelu_shape.h"

namespace scull::cuda {
namespace {

using PairReader = Pairs (*)(const KernelContext&);

Pairs ReadXAndAlpha(const KernelContext& ctx) {
  return {ctx.Input("X"), ctx.Input("Alpha"), {ctx.Input("X").shape(), ReadSlopesShape(ctx)}};
}

template <typename Function, PairReader kRead = ReadXAndY>
struct Member {
  template <typename T>
  static void Forward(KernelContext& ctx) {
    MapPairs<T>(ctx, kRead(ctx), Out<T>(ctx, "Out"), [] __device__(T x, T y) { return Function::Of(x, y); });
  }

  template <typename T>
  static void Divide(KernelContext& ctx) {
    if (std::is_floating_point_v<T>) return Forward<T>(ctx);
    const FaultSite fault =
        StreamOf(ctx).ExpectFault("element {} of Y is 0, which no integer can be divided by");
    const T* divisors = In<T>(ctx, "Y");
    ForEach(StreamOf(ctx), ctx.Input("Y").size(), [=] __device__(int64_t i) {
      if (divisors[i] == 0) fault.Report(i);
    });
    MapPairs<T>(ctx, kRead(ctx), Out<T>(ctx, "Out"),
                [] __device__(T x, T y) { return y == 0 ? y : Function::Of(x, y); });
  }

  template <typename T>
  static void Grad(KernelContext& ctx) {
    const Pairs pairs = kRead(ctx);
    const Shape& shape = ctx.Input("Out@GRAD").shape();
    const BroadcastIndex in_x(shape, pairs.shapes[0]);
    const BroadcastIndex in_y(shape, pairs.shapes[1]);
    const T* x = Elements<T>(pairs.x);
    const T* y = Elements<T>(pairs.y);
    const T* out_grad = In<T>(ctx, "Out@GRAD");
    for (const bool is_first : {true, false}) {
      T* grad = Out<T>(ctx, is_first             ? Name("X@GRAD")
                            : kRead == ReadXAndY ? Name("Y@GRAD")
                                                 : Name("Alpha@GRAD"));
      if (grad == nullptr) continue;
      const Shape& own = pairs.shapes[is_first ? 0 : 1];
      T* shares = own == shape ? grad : StreamOf(ctx).Scratch<T>(shape.Count());
      Tabulate(StreamOf(ctx), shape.Count(), shares, [=] __device__(int64_t i) {
        return is_first ? Function::GradX(x[in_x(i)], y[in_y(i)], out_grad[i])
                        : Function::GradY(x[in_x(i)], y[in_y(i)], out_grad[i]);
      });
      if (shares != grad) SumToShape(StreamOf(ctx), shares, shape, own, grad);
    }
  }
};

template <typename T>
void AddGrad(KernelContext& ctx) {
  const auto sum_back = [&](T* grad, const Shape& shape) {
    if (grad != nullptr)
      SumToShape(StreamOf(ctx), In<T>(ctx, "Out@GRAD"), ctx.Input("Out@GRAD").shape(), shape, grad);
  };
  sum_back(Out<T>(ctx, "X@GRAD"), OperandShapes(ctx)[0]);
  sum_back(Out<T>(ctx, "Y@GRAD"), OperandShapes(ctx)[1]);
}

template <typename T>
void SubGrad(KernelContext& ctx) {
  AddGrad<T>(ctx);
  if (T* grad = Out<T>(ctx, "Y@GRAD"))
    ForEach(StreamOf(ctx), ctx.Input("Y").size(), [=] __device__(int64_t i) { grad[i] = -grad[i]; });
}

#define SCULL_REGISTER_MEMBER(op, forward) \
  SCULL_REGISTER_TYPED_KERNEL(op, Device::kCuda, forward, float, double, int32_t, int64_t)
#define SCULL_REGISTER_MEMBER_AND_GRAD(op, function, forward) \
  SCULL_REGISTER_MEMBER(op, Member<function>::forward);       \
  SCULL_REGISTER_TYPED_KERNEL(op##_grad, Device::kCuda, Member<function>::Grad, float, double)

SCULL_REGISTER_MEMBER(elementwise_add, Member<binary::Add>::Forward);
SCULL_REGISTER_MEMBER(elementwise_add_grad, AddGrad);
SCULL_REGISTER_MEMBER(elementwise_sub, Member<binary::Sub>::Forward);
SCULL_REGISTER_TYPED_KERNEL(elementwise_sub_grad, Device::kCuda, SubGrad, float, double);
SCULL_REGISTER_MEMBER(elementwise_mod, Member<binary::Mod>::Divide);
SCULL_REGISTER_MEMBER(elementwise_floordiv, Member<binary::FloorDiv>::Divide);
SCULL_REGISTER_MEMBER_AND_GRAD(elementwise_div, binary::Div, Divide);
SCULL_REGISTER_MEMBER_AND_GRAD(elementwise_mul, binary::Mul, Forward);
SCULL_REGISTER_MEMBER_AND_GRAD(elementwise_pow, binary::Pow, Forward);
SCULL_REGISTER_MEMBER_AND_GRAD(elementwise_max, binary::Max, Forward);
SCULL_REGISTER_MEMBER_AND_GRAD(elementwise_min, binary::Min, Forward);
SCULL_REGISTER_MEMBER_AND_GRAD(elementwise_fmax, binary::Fmax, Forward);
SCULL_REGISTER_MEMBER_AND_GRAD(elementwise_fmin, binary::Fmin, Forward);

using Prelu = Member<binary::Prelu, ReadXAndAlpha>;

SCULL_REGISTER_TYPED_KERNEL(prelu, Device::kCuda, Prelu::Forward, float, double);
SCULL_REGISTER_TYPED_KERNEL(prelu_grad, Device::kCuda, Prelu::Grad, float, double);

}  // namespace
}  // namespace scull::cuda
