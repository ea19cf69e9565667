#include <cmath>

#include "kernels/cpu/map_elements.h"
#include "kernels/cpu/simd/float_math.h"
#include "kernels/wrapping.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void ReferenceRelu(KernelContext& ctx) {
  MapElements<T>(ctx, [](T x) { return x > 0 ? x : T{0}; });
}

template <typename T>
void Relu(KernelContext& ctx) {
  MapStretches<T>(ctx, FloatMath<T>::Get().relu);
}

template <typename T>
void ReluGrad(KernelContext& ctx) {
  MapGradient<T>(ctx, ctx.Input("Out").data<T>(), [](T grad, T out) { return out > 0 ? grad : T{0}; });
}

template <typename T>
void ReferenceTanh(KernelContext& ctx) {
  MapElements<T>(ctx, [](T x) { return std::tanh(x); });
}

template <typename T>
void Tanh(KernelContext& ctx) {
  MapStretches<T>(ctx, FloatMath<T>::Get().tanh);
}

template <typename T>
void TanhGrad(KernelContext& ctx) {
  MapGradient<T>(ctx, ctx.Input("Out").data<T>(), [](T grad, T out) { return grad * (1 - out * out); });
}

template <typename T>
void Sigmoid(KernelContext& ctx) {
  MapElements<T>(ctx, [](T x) { return 1 / (1 + std::exp(-x)); });
}

template <typename T>
void SigmoidGrad(KernelContext& ctx) {
  MapGradient<T>(ctx, ctx.Input("Out").data<T>(), [](T grad, T out) { return grad * out * (1 - out); });
}

template <typename T>
void Sqrt(KernelContext& ctx) {
  MapElements<T>(ctx, [](T x) { return std::sqrt(x); });
}

template <typename T>
void SqrtGrad(KernelContext& ctx) {
  MapGradient<T>(ctx, ctx.Input("Out").data<T>(), [](T grad, T out) { return grad / (2 * out); });
}

template <typename T>
void Square(KernelContext& ctx) {
  MapElements<T>(ctx, [](T x) { return WrappingMultiply(x, x); });
}

template <typename T>
void SquareGrad(KernelContext& ctx) {
  MapGradient<T>(ctx, ctx.Input("X").data<T>(), [](T grad, T x) { return 2 * grad * x; });
}

template <typename T>
void Sign(KernelContext& ctx) {
  MapElements<T>(ctx, [](T x) { return x > 0 ? T{1} : x < 0 ? T{-1} : x; });
}

SCULL_REGISTER_TYPED_KERNEL(relu, Device::kCpu, ReferenceRelu, float, double);
SCULL_REGISTER_TYPED_KERNEL(relu, Device::kCpu, Relu, float, double).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(relu_grad, Device::kCpu, ReluGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(tanh, Device::kCpu, ReferenceTanh, float, double);
SCULL_REGISTER_TYPED_KERNEL(tanh, Device::kCpu, Tanh, float, double).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(tanh_grad, Device::kCpu, TanhGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(sigmoid, Device::kCpu, Sigmoid, float, double);
SCULL_REGISTER_TYPED_KERNEL(sigmoid_grad, Device::kCpu, SigmoidGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(sqrt, Device::kCpu, Sqrt, float, double);
SCULL_REGISTER_TYPED_KERNEL(sqrt_grad, Device::kCpu, SqrtGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(square, Device::kCpu, Square, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(square_grad, Device::kCpu, SquareGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(sign, Device::kCpu, Sign, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::cpu
