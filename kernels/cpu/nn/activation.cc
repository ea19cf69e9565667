#include "kernels/cpu/cast_tensor.h"
#include "kernels/cpu/map_elements.h"
#include "kernels/cpu/nn/unary_functions.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// Only these loops are compiled for each function. `grads` is null in the forward pass.
template <typename T>
using Loop = void (*)(const OpContext& ctx, const T* values, const T* grads, int64_t count, T* out);

template <typename T>
[[gnu::noinline]] void RunLoop(const KernelContext& ctx, Loop<T> loop, Name input, bool is_gradient) {
  const Tensor values = CastTo<T>(ctx.cpu(), ctx.Input(input));
  const T* grads = is_gradient ? ctx.Input("Out@GRAD").data<T>() : nullptr;
  T* out = (is_gradient ? ctx.Output("X@GRAD") : ctx.Output("Out")).data<T>();
  ctx.cpu().ParallelFor(values.size(), GrainForBytes(sizeof(T)), [&](const Part& part) {
    loop(ctx, values.data<T>() + part.begin, is_gradient ? grads + part.begin : nullptr,
         part.end - part.begin, out + part.begin);
  });
}

template <template <typename> typename Function>
class Kernels {
 public:
  template <typename T>
  static void Forward(KernelContext& ctx) {
    RunLoop<T>(ctx, MapValues<T>, "X", /*is_gradient=*/false);
  }

  template <typename T>
  static void ForwardAsFloat(KernelContext& ctx) {
    Forward<float>(ctx);
  }

  template <typename T>
  static void Grad(KernelContext& ctx) {
    RunLoop<T>(ctx, MapGradients<T>, kReadsOut ? Name("Out") : Name("X"), /*is_gradient=*/true);
  }

 private:
  static constexpr bool kReadsOut = requires { &Function<float>::SlopeFromOut; };

  template <typename T>
  static Function<T> Read(const OpContext& ctx) {
    if constexpr (std::is_empty_v<Function<T>>) {
      return {};
    } else {
      return {ctx};
    }
  }

  template <typename T>
  static void MapValues(const OpContext& ctx, const T* x, const T* /*grads*/, int64_t count, T* out) {
    const Function<T> function = Read<T>(ctx);
    for (int64_t i = 0; i < count; ++i) out[i] = function.Of(x[i]);
  }

  template <typename T>
  static void MapGradients(const OpContext& ctx, const T* values, const T* grads, int64_t count,
                           T* __restrict out) {
    const Function<T> function = Read<T>(ctx);
    for (int64_t i = 0; i < count; ++i) {
      if constexpr (kReadsOut) {
        out[i] = grads[i] * function.SlopeFromOut(values[i]);
      } else {
        out[i] = grads[i] * function.Slope(values[i]);
      }
    }
  }
};

#define SCULL_REGISTER_FORWARD(op, function, ...)                                               \
  SCULL_REGISTER_TYPED_KERNEL(op, Device::kCpu, Kernels<unary::function>::Forward, __VA_ARGS__) \
      .MayOverwrite("X")
#define SCULL_REGISTER_FUNCTION(op, function, ...)   \
  SCULL_REGISTER_FORWARD(op, function, __VA_ARGS__); \
  SCULL_REGISTER_TYPED_KERNEL(op##_grad, Device::kCpu, Kernels<unary::function>::Grad, float, double)

SCULL_REGISTER_FUNCTION(relu, Relu, float, double);
SCULL_REGISTER_FUNCTION(sigmoid, Sigmoid, float, double);
SCULL_REGISTER_FUNCTION(tanh, Tanh, float, double);
SCULL_REGISTER_FUNCTION(sqrt, Sqrt, float, double);
SCULL_REGISTER_FUNCTION(square, Square, float, double, int32_t, int64_t);
SCULL_REGISTER_FUNCTION(relu6, Relu6, float, double);
SCULL_REGISTER_FUNCTION(brelu, Brelu, float, double);
SCULL_REGISTER_FUNCTION(leaky_relu, LeakyRelu, float, double);
SCULL_REGISTER_FUNCTION(thresholded_relu, ThresholdedRelu, float, double);
SCULL_REGISTER_FUNCTION(hard_shrink, HardShrink, float, double);
SCULL_REGISTER_FUNCTION(softshrink, Softshrink, float, double);
SCULL_REGISTER_FUNCTION(hard_sigmoid, HardSigmoid, float, double);
SCULL_REGISTER_FUNCTION(hard_swish, HardSwish, float, double);
SCULL_REGISTER_FUNCTION(silu, Silu, float, double);
SCULL_REGISTER_FUNCTION(swish, Swish, float, double);
SCULL_REGISTER_FUNCTION(gelu, Gelu, float, double);
SCULL_REGISTER_FUNCTION(elu, Elu, float, double);
SCULL_REGISTER_FUNCTION(celu, Celu, float, double);
SCULL_REGISTER_FUNCTION(selu, Selu, float, double);
SCULL_REGISTER_FUNCTION(logsigmoid, Logsigmoid, float, double);
SCULL_REGISTER_FUNCTION(softplus, Softplus, float, double);
SCULL_REGISTER_FUNCTION(soft_relu, SoftRelu, float, double);
SCULL_REGISTER_FUNCTION(mish, Mish, float, double);
SCULL_REGISTER_FUNCTION(softsign, Softsign, float, double);
SCULL_REGISTER_FUNCTION(tanh_shrink, TanhShrink, float, double);
SCULL_REGISTER_FUNCTION(stanh, Stanh, float, double);
SCULL_REGISTER_FUNCTION(logit, Logit, float, double);
SCULL_REGISTER_FUNCTION(abs, Abs, float, double, int32_t, int64_t);
SCULL_REGISTER_FUNCTION(pow, Pow, float, double, int32_t, int64_t);
SCULL_REGISTER_FUNCTION(reciprocal, Reciprocal, float, double);
SCULL_REGISTER_FUNCTION(rsqrt, Rsqrt, float, double);
SCULL_REGISTER_FUNCTION(exp, Exp, float, double);
SCULL_REGISTER_TYPED_KERNEL(exp, Device::kCpu, Kernels<unary::Exp>::ForwardAsFloat, int32_t, int64_t);
SCULL_REGISTER_FUNCTION(expm1, Expm1, float, double);
SCULL_REGISTER_TYPED_KERNEL(expm1, Device::kCpu, Kernels<unary::Expm1>::ForwardAsFloat, int32_t, int64_t);
SCULL_REGISTER_FUNCTION(log, Log, float, double);
SCULL_REGISTER_TYPED_KERNEL(log, Device::kCpu, Kernels<unary::Log>::ForwardAsFloat, int32_t, int64_t);
SCULL_REGISTER_FUNCTION(log2, Log2, float, double);
SCULL_REGISTER_TYPED_KERNEL(log2, Device::kCpu, Kernels<unary::Log2>::ForwardAsFloat, int32_t, int64_t);
SCULL_REGISTER_FUNCTION(log10, Log10, float, double);
SCULL_REGISTER_TYPED_KERNEL(log10, Device::kCpu, Kernels<unary::Log10>::ForwardAsFloat, int32_t, int64_t);
SCULL_REGISTER_FUNCTION(log1p, Log1p, float, double);
SCULL_REGISTER_TYPED_KERNEL(log1p, Device::kCpu, Kernels<unary::Log1p>::ForwardAsFloat, int32_t, int64_t);
SCULL_REGISTER_FUNCTION(erf, Erf, float, double);
SCULL_REGISTER_FUNCTION(sin, Sin, float, double);
SCULL_REGISTER_FUNCTION(cos, Cos, float, double);
SCULL_REGISTER_FUNCTION(tan, Tan, float, double);
SCULL_REGISTER_FUNCTION(asin, Asin, float, double);
SCULL_REGISTER_FUNCTION(acos, Acos, float, double);
SCULL_REGISTER_FUNCTION(atan, Atan, float, double);
SCULL_REGISTER_FUNCTION(sinh, Sinh, float, double);
SCULL_REGISTER_FUNCTION(cosh, Cosh, float, double);
SCULL_REGISTER_FUNCTION(asinh, Asinh, float, double);
SCULL_REGISTER_FUNCTION(acosh, Acosh, float, double);
SCULL_REGISTER_FUNCTION(atanh, Atanh, float, double);
SCULL_REGISTER_FORWARD(sign, Sign, float, double, int32_t, int64_t);
SCULL_REGISTER_FORWARD(ceil, Ceil, float, double);
SCULL_REGISTER_FORWARD(floor, Floor, float, double);
SCULL_REGISTER_FORWARD(round, Round, float, double);
SCULL_REGISTER_FORWARD(trunc, Trunc, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::cpu
