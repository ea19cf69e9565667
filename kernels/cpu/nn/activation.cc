#include <cmath>

#include "kernels/cpu/map_elements.h"
#include "kernels/cpu/simd/float_math.h"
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

SCULL_REGISTER_TYPED_KERNEL(relu, Device::kCpu, ReferenceRelu, float, double);
SCULL_REGISTER_TYPED_KERNEL(relu, Device::kCpu, Relu, float, double).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(relu_grad, Device::kCpu, ReluGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(tanh, Device::kCpu, ReferenceTanh, float, double);
SCULL_REGISTER_TYPED_KERNEL(tanh, Device::kCpu, Tanh, float, double).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(tanh_grad, Device::kCpu, TanhGrad, float, double);

}  // namespace
}  // namespace scull::cpu
