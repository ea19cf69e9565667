// The ops that make complex numbers and take them apart, and the complex kernels of arithmetic.
#include <numbers>

#include "kernels/affine_map.h"
#include "kernels/cpu/copy_tensor.h"
#include "kernels/cpu/map_elements.h"
#include "kernels/cpu/map_pairs.h"
#include "kernels/cpu/math/complex_elements.h"
#include "kernels/operand_shapes.h"

namespace scull::cpu {
namespace {

// Out = function(X), which may be real or complex.
template <typename T, typename Function>
void MapComplex(const KernelContext& ctx, const Function& function) {
  const std::complex<T>* x = ComplexData<T>(ctx.Input("X"));
  auto* out = reinterpret_cast<decltype(function(*x))*>(ctx.Output("Out").bytes());
  ctx.cpu().ParallelFor(ctx.Input("X").size(), GrainForBytes(sizeof(*x)), [&](const Part& part) {
    std::transform(x + part.begin, x + part.end, out + part.begin, function);
  });
}

template <typename T>
void Join(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Tensor& y = ctx.Input("Y");
  constexpr auto kJoin = [](T real, T imaginary) { return std::complex(real, imaginary); };
  MapPairs(ctx.cpu(), {x, y, AlignOperands(x.shape(), y.shape(), -1)}, ResultLoop<T, kJoin>,
           ctx.Output("Out"));
}

void CopyBytes(KernelContext& ctx) { CopyTensor(ctx.cpu(), ctx.Input("X"), ctx.Output("Out")); }

template <typename T>
void CopyReal(KernelContext& ctx) {
  CopyBytes(ctx);
}

void Real(KernelContext& ctx) { TakePart(ctx.cpu(), ctx.Input("X"), 0, ctx.Output("Out")); }
void Imaginary(KernelContext& ctx) { TakePart(ctx.cpu(), ctx.Input("X"), 1, ctx.Output("Out")); }

template <typename T>
void Conjugate(KernelContext& ctx) {
  MapComplex<T>(ctx, [](std::complex<T> x) { return std::conj(x); });
}

template <typename T>
void Angle(KernelContext& ctx) {
  MapComplex<T>(ctx, [](std::complex<T> x) { return std::arg(x); });
}

template <typename T>
void AngleOfReal(KernelContext& ctx) {
  MapElements<T>(ctx, [](T x) { return x < 0 ? std::numbers::pi_v<T> : std::isnan(x) ? x : 0; });
}

template <typename T>
void Magnitude(KernelContext& ctx) {
  MapComplex<T>(ctx, [](std::complex<T> x) { return std::abs(x); });
}

template <typename T>
void Exponential(KernelContext& ctx) {
  MapComplex<T>(ctx, [](std::complex<T> x) { return std::exp(x); });
}

template <typename T>
void Scale(KernelContext& ctx) {
  MapComplex<T>(ctx, [map = AffineMap<T>(ctx)](std::complex<T> x) {
    return std::complex(map(x.real()), x.imag() * map.scale);
  });
}

template <auto kFunction>
struct Arithmetic {
  template <typename T>
  static void Run(KernelContext& ctx) {
    MapPairs(ctx.cpu(), {ctx.Input("X"), ctx.Input("Y"), OperandShapes(ctx)},
             ResultLoop<std::complex<T>, kFunction>, ctx.Output("Out"));
  }
};

SCULL_REGISTER_TYPED_KERNEL(complex, Device::kCpu, Join, float, double);
SCULL_REGISTER_KERNEL(as_complex, Device::kCpu, CopyBytes);
SCULL_REGISTER_KERNEL(as_real, Device::kCpu, CopyBytes);
SCULL_REGISTER_KERNEL(real, Device::kCpu, Real);
SCULL_REGISTER_KERNEL(imag, Device::kCpu, Imaginary);
SCULL_REGISTER_COMPLEX_KERNEL(conj, Device::kCpu, Conjugate);
SCULL_REGISTER_TYPED_KERNEL(conj, Device::kCpu, CopyReal, float, double, int32_t, int64_t);
SCULL_REGISTER_COMPLEX_KERNEL(angle, Device::kCpu, Angle);
SCULL_REGISTER_TYPED_KERNEL(angle, Device::kCpu, AngleOfReal, float, double);
SCULL_REGISTER_COMPLEX_KERNEL(abs, Device::kCpu, Magnitude);
SCULL_REGISTER_COMPLEX_KERNEL(exp, Device::kCpu, Exponential);
SCULL_REGISTER_COMPLEX_KERNEL(scale, Device::kCpu, Scale);
SCULL_REGISTER_COMPLEX_KERNEL(elementwise_add, Device::kCpu, Arithmetic<std::plus{}>::Run);
SCULL_REGISTER_COMPLEX_KERNEL(elementwise_sub, Device::kCpu, Arithmetic<std::minus{}>::Run);
SCULL_REGISTER_COMPLEX_KERNEL(elementwise_mul, Device::kCpu, Arithmetic<std::multiplies{}>::Run);
SCULL_REGISTER_COMPLEX_KERNEL(elementwise_div, Device::kCpu, Arithmetic<std::divides{}>::Run);

}  // namespace
}  // namespace scull::cpu
