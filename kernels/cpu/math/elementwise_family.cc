#include "kernels/binary_functions.h"
#include "kernels/cpu/map_pairs.h"
#include "kernels/cpu/reduction.h"
#include "kernels/cpu/simd/pair_blocks.h"
#include "kernels/operand_shapes.h"
#include "operators/nn/prelu_shape.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

using PairReader = Pairs (*)(const OpContext&);

Pairs ReadXAndY(const OpContext& ctx) { return {ctx.Input("X"), ctx.Input("Y"), OperandShapes(ctx)}; }

Pairs ReadXAndAlpha(const OpContext& ctx) {
  return {ctx.Input("X"), ctx.Input("Alpha"), {ctx.Input("X").shape(), ReadSlopesShape(ctx)}};
}

template <typename Function, PairReader kRead = ReadXAndY>
struct Member {
  template <typename T>
  static void Forward(KernelContext& ctx) {
    MapPairs(ctx.cpu(), kRead(ctx), ResultLoop<T, Function::template Of<T>>, ctx.Output("Out"));
  }

  template <typename T>
  static void Divide(KernelContext& ctx) {
    if constexpr (std::is_integral_v<T>) {
      const T* divisors = ctx.Input("Y").data<T>();
      for (int64_t i = 0, count = ctx.Input("Y").size(); i < count; ++i)
        SCULL_CHECK(divisors[i] != 0, "element {} of Y is 0, which no integer can be divided by", i);
    }
    Forward<T>(ctx);
  }

  template <typename T>
  static void Grad(KernelContext& ctx) {
    constexpr Name kSecond = kRead == ReadXAndY ? Name("Y@GRAD") : Name("Alpha@GRAD");
    SumShares(ctx, kRead(ctx), kShareLoops<Function, T>,
              {ctx.OptionalOutput("X@GRAD"), ctx.OptionalOutput(kSecond)});
  }
};

template <PairBlocks::Function PairBlocks::* kFunction, PairReader kRead = ReadXAndY>
struct Tuned {
  template <std::same_as<float>>
  static void Forward(KernelContext& ctx) {
    MapPairBlocks(ctx.cpu(), kRead(ctx), PairBlocks::Get().*kFunction, ctx.Output("Out"));
  }
};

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

#define SCULL_REGISTER_MEMBER(op, forward) \
  SCULL_REGISTER_TYPED_KERNEL(op, Device::kCpu, forward, float, double, int32_t, int64_t).MayOverwrite("X")
#define SCULL_REGISTER_MEMBER_AND_GRAD(op, function)    \
  SCULL_REGISTER_MEMBER(op, Member<function>::Forward); \
  SCULL_REGISTER_TYPED_KERNEL(op##_grad, Device::kCpu, Member<function>::Grad, float, double)

SCULL_REGISTER_MEMBER(elementwise_sub, Member<binary::Sub>::Forward);
SCULL_REGISTER_TYPED_KERNEL(elementwise_sub_grad, Device::kCpu, SubGrad, float, double);
SCULL_REGISTER_MEMBER(elementwise_div, Member<binary::Div>::Divide);
SCULL_REGISTER_TYPED_KERNEL(elementwise_div_grad, Device::kCpu, Member<binary::Div>::Grad, float, double);
SCULL_REGISTER_MEMBER(elementwise_mod, Member<binary::Mod>::Divide);
SCULL_REGISTER_MEMBER(elementwise_floordiv, Member<binary::FloorDiv>::Divide);
SCULL_REGISTER_MEMBER_AND_GRAD(elementwise_mul, binary::Mul);
SCULL_REGISTER_MEMBER_AND_GRAD(elementwise_pow, binary::Pow);
SCULL_REGISTER_MEMBER_AND_GRAD(elementwise_max, binary::Max);
SCULL_REGISTER_MEMBER_AND_GRAD(elementwise_min, binary::Min);
SCULL_REGISTER_MEMBER_AND_GRAD(elementwise_fmax, binary::Fmax);
SCULL_REGISTER_MEMBER_AND_GRAD(elementwise_fmin, binary::Fmin);

SCULL_REGISTER_TYPED_KERNEL(elementwise_sub, Device::kCpu, Tuned<&PairBlocks::subtract>::Forward, float)
    .Priority(kTuned)
    .MayOverwrite("X");
SCULL_REGISTER_TYPED_KERNEL(elementwise_mul, Device::kCpu, Tuned<&PairBlocks::multiply>::Forward, float)
    .Priority(kTuned)
    .MayOverwrite("X");
SCULL_REGISTER_TYPED_KERNEL(elementwise_div, Device::kCpu, Tuned<&PairBlocks::divide>::Forward, float)
    .Priority(kTuned)
    .MayOverwrite("X");

using PlainPrelu = Member<binary::Prelu, ReadXAndAlpha>;
using TunedPrelu = Tuned<&PairBlocks::prelu, ReadXAndAlpha>;

SCULL_REGISTER_TYPED_KERNEL(prelu, Device::kCpu, PlainPrelu::Forward, float, double).MayOverwrite("X");
SCULL_REGISTER_TYPED_KERNEL(prelu, Device::kCpu, TunedPrelu::Forward, float)
    .Priority(kTuned)
    .MayOverwrite("X");
SCULL_REGISTER_TYPED_KERNEL(prelu_grad, Device::kCpu, PlainPrelu::Grad, float, double);

}  // namespace
}  // namespace scull::cpu
