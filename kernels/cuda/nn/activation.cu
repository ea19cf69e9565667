#include <cmath>

#include "kernels/cuda/map_elements.h"

namespace scull::cuda {
namespace {

template <typename T>
void Relu(KernelContext& ctx) {
  MapElements<T>(ctx, [] __device__(T x) { return x > 0 ? x : T{0}; });
}

template <typename T>
void ReluGrad(KernelContext& ctx) {
  MapGradient<T>(ctx, In<T>(ctx, "Out"), [] __device__(T grad, T out) { return out > 0 ? grad : T{0}; });
}

template <typename T>
void Tanh(KernelContext& ctx) {
  MapElements<T>(ctx, [] __device__(T x) { return std::tanh(x); });
}

template <typename T>
void TanhGrad(KernelContext& ctx) {
  MapGradient<T>(ctx, In<T>(ctx, "Out"), [] __device__(T grad, T out) { return grad * (1 - out * out); });
}

template <typename T>
void Silu(KernelContext& ctx) {
  MapElements<T>(ctx, [] __device__(T x) { return x / (1 + std::exp(-x)); });
}

template <typename T>
void Sqrt(KernelContext& ctx) {
  MapElements<T>(ctx, [] __device__(T x) { return std::sqrt(x); });
}

SCULL_REGISTER_TYPED_KERNEL(relu, Device::kCuda, Relu, float, double);
SCULL_REGISTER_TYPED_KERNEL(relu_grad, Device::kCuda, ReluGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(tanh, Device::kCuda, Tanh, float, double);
SCULL_REGISTER_TYPED_KERNEL(tanh_grad, Device::kCuda, TanhGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(silu, Device::kCuda, Silu, float, double);
SCULL_REGISTER_TYPED_KERNEL(sqrt, Device::kCuda, Sqrt, float, double);

}  // namespace
}  // namespace scull::cuda
