#include "kernels/binary_functions.h"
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

// The attributes that a formula calls a, b and c.
struct Parameters {
  template <typename T>
  std::array<T, 3> Read(const OpContext& ctx) const {
    std::array<T, 3> values{};
    for (size_t i = 0; const Name name : {a, b, c}) {
      if (*name.text() != 0)
        values[i++] =
            static_cast<T>(ctx.Floats(name).empty() ? static_cast<double>(ctx.Int(name)) : ctx.Float(name));
    }
    return values;
  }

  Name a = "", b = "", c = "";
};

template <typename Formula, typename T>
void MapValues(const OpContext& ctx, const T* x, const T* /*grads*/, int64_t count, T* out) {
  const auto [a, b, c] = Formula::kParameters.template Read<T>(ctx);
  for (int64_t i = 0; i < count; ++i) out[i] = Formula::Of(x[i], a, b, c);
}

template <typename Formula, typename T>
void MapGradients(const OpContext& ctx, const T* values, const T* grads, int64_t count, T* __restrict out) {
  const auto [a, b, c] = Formula::kParameters.template Read<T>(ctx);
  for (int64_t i = 0; i < count; ++i) out[i] = grads[i] * Formula::Of(values[i], a, b, c);
}

enum Domain : uint8_t { kFloats, kNumbers, kNumbersAsFloats };

template <typename Formula, Domain kDomain>
Kernel Forward(Kernel kernel) {
  const auto instantiate = []<typename T>(T) -> KernelFunction {
    using Computed = std::conditional_t<std::is_integral_v<T> && kDomain == kNumbersAsFloats, float, T>;
    return [](KernelContext& ctx) {
      RunLoop<Computed>(ctx, MapValues<Formula, Computed>, "X", /*is_gradient=*/false);
    };
  };
  if constexpr (kDomain != kFloats) kernel.ForTypes<int32_t, int64_t>(instantiate);
  return kernel.ForTypes<float, double>(instantiate).MayOverwrite("X");
}

template <typename Formula, bool kReadsOut>
Kernel Backward(Kernel kernel) {
  return kernel.ForTypes<float, double>([]<typename T>(T) -> KernelFunction {
    return [](KernelContext& ctx) {
      RunLoop<T>(ctx, MapGradients<Formula, T>, kReadsOut ? Name("Out") : Name("X"), /*is_gradient=*/true);
    };
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses): these arguments are names.
#define SCULL_FORMULA(op, variable, formula, register_as, option, ...)                          \
  struct Formula_##op {                                                                         \
    static constexpr Parameters kParameters{__VA_ARGS__};                                       \
    template <typename T>                                                                       \
    static T Of(T variable, [[maybe_unused]] T a, [[maybe_unused]] T b, [[maybe_unused]] T c) { \
      return formula;                                                                           \
    }                                                                                           \
  };                                                                                            \
  const KernelRegistration kKernel_##op =                                                       \
      register_as<Formula_##op, option>({#op, Device::kCpu, __FILE__, __LINE__})
// NOLINTEND(bugprone-macro-parentheses)
#define SCULL_FUNCTION(op, domain, formula, ...) SCULL_FORMULA(op, x, formula, Forward, domain, __VA_ARGS__)
// Paddle's grad op gets either X or the result, y.
#define SCULL_SLOPE_BY_X(op, slope, ...) SCULL_FORMULA(op##_grad, x, slope, Backward, false, __VA_ARGS__)
#define SCULL_SLOPE_BY_OUT(op, slope, ...) SCULL_FORMULA(op##_grad, y, slope, Backward, true, __VA_ARGS__)

SCULL_FUNCTION(relu, kFloats, x > 0 ? x : 0);
SCULL_SLOPE_BY_OUT(relu, y > 0 ? 1 : 0);
SCULL_FUNCTION(sigmoid, kFloats, Sigmoid(x));
SCULL_SLOPE_BY_OUT(sigmoid, y * (1 - y));
SCULL_FUNCTION(tanh, kFloats, std::tanh(x));
SCULL_SLOPE_BY_OUT(tanh, 1 - y * y);
SCULL_FUNCTION(sqrt, kFloats, std::sqrt(x));
SCULL_SLOPE_BY_OUT(sqrt, 1 / (2 * y));
SCULL_FUNCTION(square, kNumbers, Square(x));
SCULL_SLOPE_BY_X(square, 2 * x);
SCULL_FUNCTION(relu6, kFloats, Clamp<T>(x, 0, a), "threshold");
SCULL_SLOPE_BY_OUT(relu6, y > 0 && y < a ? 1 : 0, "threshold");
SCULL_FUNCTION(brelu, kFloats, Clamp(x, a, b), "t_min", "t_max");
SCULL_SLOPE_BY_X(brelu, x > a && x < b ? 1 : 0, "t_min", "t_max");
SCULL_FUNCTION(leaky_relu, kFloats, x < 0 ? a * x : x, "alpha");
SCULL_SLOPE_BY_X(leaky_relu, x < 0 ? a : 1, "alpha");
SCULL_FUNCTION(thresholded_relu, kFloats, x <= a ? 0 : x, "threshold");
SCULL_SLOPE_BY_X(thresholded_relu, x > a ? 1 : 0, "threshold");
SCULL_FUNCTION(hard_shrink, kFloats, std::abs(x) <= a ? 0 : x, "threshold");
SCULL_SLOPE_BY_X(hard_shrink, std::abs(x) > a ? 1 : 0, "threshold");
SCULL_FUNCTION(softshrink, kFloats, x - Clamp(x, -a, a), "lambda");
SCULL_SLOPE_BY_X(softshrink, std::abs(x) > a ? 1 : 0, "lambda");
SCULL_FUNCTION(hard_sigmoid, kFloats, Clamp<T>(a* x + b, 0, 1), "slope", "offset");
SCULL_SLOPE_BY_OUT(hard_sigmoid, y > 0 && y < 1 ? a : 0, "slope", "offset");
SCULL_FUNCTION(hard_swish, kFloats, x* Clamp<T>(x + a, 0, b) / c, "offset", "threshold", "scale");
SCULL_SLOPE_BY_X(hard_swish,
                 (x + a <= 0  ? 0
                  : x + a < b ? 2 * x + a
                              : b) /
                     c,
                 "offset", "threshold", "scale");
SCULL_FUNCTION(silu, kFloats, x* Sigmoid(x));
SCULL_SLOPE_BY_X(silu, SiluSlope(x));
SCULL_FUNCTION(swish, kFloats, x* Sigmoid(a* x), "beta");
SCULL_SLOPE_BY_X(swish, SiluSlope(a* x), "beta");
SCULL_FUNCTION(gelu, kFloats, x* GeluGate(x, a != 0), "approximate");
SCULL_SLOPE_BY_X(gelu, GeluSlope(x, a != 0), "approximate");
SCULL_FUNCTION(elu, kFloats, x < 0 ? a * std::expm1(x) : x, "alpha");
SCULL_SLOPE_BY_X(elu, x > 0 ? 1 : a * std::exp(x), "alpha");
SCULL_FUNCTION(celu, kFloats, x < 0 ? a * std::expm1(x / a) : x, "alpha");
SCULL_SLOPE_BY_X(celu, x > 0 ? 1 : std::exp(x / a), "alpha");
SCULL_FUNCTION(selu, kFloats, a*(x < 0 ? b * std::expm1(x) : x), "scale", "alpha");
SCULL_SLOPE_BY_OUT(selu, y > 0 ? a : y + a * b, "scale", "alpha");
SCULL_FUNCTION(logsigmoid, kFloats, -LogOnePlusExp(-x));
SCULL_SLOPE_BY_X(logsigmoid, Sigmoid(-x));
SCULL_FUNCTION(softplus, kFloats, a* x > b ? x : LogOnePlusExp(a * x) / a, "beta", "threshold");
SCULL_SLOPE_BY_X(softplus, a* x > b ? 1 : Sigmoid(a * x), "beta", "threshold");
SCULL_FUNCTION(soft_relu, kFloats, LogOnePlusExp(Clamp(x, -a, a)), "threshold");
SCULL_SLOPE_BY_OUT(soft_relu, std::abs(y) < a ? -std::expm1(-y) : 0, "threshold");
SCULL_FUNCTION(mish, kFloats, x* std::tanh(x > a ? x : LogOnePlusExp(x)), "threshold");
SCULL_SLOPE_BY_X(mish, MishSlope(x, x > a ? x : LogOnePlusExp(x)), "threshold");
SCULL_FUNCTION(softsign, kFloats, x / (1 + std::abs(x)));
SCULL_SLOPE_BY_X(softsign, 1 / Square(1 + std::abs(x)));
SCULL_FUNCTION(tanh_shrink, kFloats, x - std::tanh(x));
SCULL_SLOPE_BY_X(tanh_shrink, Square(std::tanh(x)));
SCULL_FUNCTION(stanh, kFloats, b* std::tanh(a* x), "scale_a", "scale_b");
SCULL_SLOPE_BY_X(stanh, a* b * (1 - Square(std::tanh(a * x))), "scale_a", "scale_b");
SCULL_FUNCTION(logit, kFloats, Logit(a == 0 ? x : Clamp(x, a, 1 - a)), "eps");
SCULL_SLOPE_BY_X(logit, x < a || x > 1 - a ? 0 : 1 / (x * (1 - x)), "eps");
SCULL_FUNCTION(abs, kNumbers, Magnitude(x));
SCULL_SLOPE_BY_X(abs, Sign(x));
SCULL_FUNCTION(pow, kNumbers, a == 3 ? WrappingMultiply(x, Square(x)) : binary::Pow::Of(x, a), "factor");
SCULL_SLOPE_BY_X(pow, a* binary::Pow::Of(x, a - 1), "factor");
SCULL_FUNCTION(reciprocal, kFloats, 1 / x);
SCULL_SLOPE_BY_OUT(reciprocal, -y* y);
SCULL_FUNCTION(rsqrt, kFloats, 1 / std::sqrt(x));
SCULL_SLOPE_BY_OUT(rsqrt, -y* y* y / 2);
SCULL_FUNCTION(exp, kNumbersAsFloats, std::exp(x));
SCULL_SLOPE_BY_OUT(exp, y);
SCULL_FUNCTION(expm1, kNumbersAsFloats, std::expm1(x));
SCULL_SLOPE_BY_OUT(expm1, y + 1);
SCULL_FUNCTION(log, kNumbersAsFloats, std::log(x));
SCULL_SLOPE_BY_X(log, 1 / x);
SCULL_FUNCTION(log2, kNumbersAsFloats, std::log2(x));
SCULL_SLOPE_BY_X(log2, std::numbers::log2e_v<T> / x);
SCULL_FUNCTION(log10, kNumbersAsFloats, std::log10(x));
SCULL_SLOPE_BY_X(log10, std::numbers::log10e_v<T> / x);
SCULL_FUNCTION(log1p, kNumbersAsFloats, std::log1p(x));
SCULL_SLOPE_BY_X(log1p, 1 / (1 + x));
SCULL_FUNCTION(erf, kFloats, std::erf(x));
SCULL_SLOPE_BY_X(erf, 2 * std::numbers::inv_sqrtpi_v<T> * std::exp(-x * x));
SCULL_FUNCTION(sin, kFloats, std::sin(x));
SCULL_SLOPE_BY_X(sin, std::cos(x));
SCULL_FUNCTION(cos, kFloats, std::cos(x));
SCULL_SLOPE_BY_X(cos, -std::sin(x));
SCULL_FUNCTION(tan, kFloats, std::tan(x));
SCULL_SLOPE_BY_X(tan, 1 / Square(std::cos(x)));
SCULL_FUNCTION(asin, kFloats, std::asin(x));
SCULL_SLOPE_BY_X(asin, 1 / std::sqrt(1 - x * x));
SCULL_FUNCTION(acos, kFloats, std::acos(x));
SCULL_SLOPE_BY_X(acos, -1 / std::sqrt(1 - x * x));
SCULL_FUNCTION(atan, kFloats, std::atan(x));
SCULL_SLOPE_BY_X(atan, 1 / (1 + x * x));
SCULL_FUNCTION(sinh, kFloats, std::sinh(x));
SCULL_SLOPE_BY_X(sinh, std::cosh(x));
SCULL_FUNCTION(cosh, kFloats, std::cosh(x));
SCULL_SLOPE_BY_X(cosh, std::sinh(x));
SCULL_FUNCTION(asinh, kFloats, std::asinh(x));
SCULL_SLOPE_BY_X(asinh, 1 / std::sqrt(x * x + 1));
SCULL_FUNCTION(acosh, kFloats, std::acosh(x));
SCULL_SLOPE_BY_X(acosh, 1 / std::sqrt(x * x - 1));
SCULL_FUNCTION(atanh, kFloats, std::atanh(x));
SCULL_SLOPE_BY_X(atanh, 1 / (1 - x * x));
SCULL_FUNCTION(sign, kNumbers, Sign(x));
SCULL_FUNCTION(ceil, kFloats, std::ceil(x));
SCULL_FUNCTION(floor, kFloats, std::floor(x));
SCULL_FUNCTION(round, kFloats, std::round(x));
SCULL_FUNCTION(trunc, kNumbers, std::is_integral_v<T> ? x : static_cast<T>(std::trunc(x)));

}  // namespace
}  // namespace scull::cpu
