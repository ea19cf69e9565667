// Transforms of several axes go axis by axis, and each lane is transformed in float64.
#include "kernels/axis_split.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/math/complex_elements.h"
#include "kernels/cpu/signal/fourier.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/fourier_factor.h"

namespace scull::cpu {
namespace {

using Complex = FourierTransform::Complex;

// Of From and To, one may be real, and the other then holds a spectrum or its first half. The two tensors may
// be the same.
template <typename From, typename To>
void TransformAxis(const KernelContext& ctx, const Tensor& from, int64_t axis, Tensor& to) {
  constexpr bool kFromReal = std::is_floating_point_v<From>;
  constexpr bool kToReal = std::is_floating_point_v<To>;
  using Sample = std::conditional_t<kFromReal, double, Complex>;
  const AxisSplit source = SplitAt(from.shape(), axis);
  const AxisSplit target = SplitAt(to.shape(), axis);
  const int64_t length = kToReal ? target.length : source.length;
  const int64_t given = kToReal ? std::min(source.length, length / 2 + 1) : length;
  const double factor = ReadFourierFactor(ctx, length);
  const bool is_forward = ctx.Bool("forward");
  ctx.cpu().ParallelFor(target.lanes(), GrainForMultiplies(16 * length), [&](const Part& part) {
    auto* signal = part.cpu.Scratch<Sample>(length);
    auto* spectrum = part.cpu.Scratch<Complex>(length);
    FourierTransform transform(part.cpu, length);
    std::fill_n(signal, length, Sample());
    for (int64_t lane = part.begin; lane < part.end; ++lane) {
      const From* x = reinterpret_cast<const From*>(from.bytes()) + source.LaneStart(lane);
      for (int64_t i = 0; i < given; ++i) signal[i] = x[i * source.inner];
      if constexpr (kToReal) {
        for (int64_t i = 1; i < given; ++i) signal[length - i] = std::conj(signal[i]);
      }
      transform.Apply(signal, spectrum);
      To* out = reinterpret_cast<To*>(to.bytes()) + target.LaneStart(lane);
      for (int64_t i = 0; i < target.length; ++i) {
        // The inverse transform is the forward one, read backwards.
        const Complex bin = spectrum[is_forward || i == 0 ? i : length - i] * factor;
        if constexpr (kToReal) {
          out[i * target.inner] = static_cast<To>(bin.real());
        } else {
          out[i * target.inner] = static_cast<To>(bin);
        }
      }
    }
  });
}

// Returns `to`, or `from` if there are no axes.
template <typename T>
const Tensor& TransformAxes(const KernelContext& ctx, const Tensor& from, std::span<const int64_t> axes,
                            Tensor& to) {
  const Tensor* latest = &from;
  for (const int64_t axis : axes) {
    TransformAxis<std::complex<T>, std::complex<T>>(ctx, *latest, axis, to);
    latest = &to;
  }
  return *latest;
}

template <typename T>
void ComplexToComplex(KernelContext& ctx) {
  TransformAxes<T>(ctx, ctx.Input("X"), ctx.Ints("axes"), ctx.Output("Out"));
}

template <typename T>
void RealToComplex(KernelContext& ctx) {
  const auto axes = ctx.Ints("axes");
  Tensor& out = ctx.Output("Out");
  TransformAxis<T, std::complex<T>>(ctx, ctx.Input("X"), axes.back(), out);
  TransformAxes<T>(ctx, out, axes.first(axes.size() - 1), out);
}

template <typename T>
void ComplexToReal(KernelContext& ctx) {
  const auto axes = ctx.Ints("axes");
  const Tensor& x = ctx.Input("X");
  Tensor partial = axes.size() > 1 ? ScratchTensor(ctx.cpu(), x.dtype(), x.shape()) : Tensor();
  const Tensor& half = TransformAxes<T>(ctx, x, axes.first(axes.size() - 1), partial);
  TransformAxis<std::complex<T>, T>(ctx, half, axes.back(), ctx.Output("Out"));
}

SCULL_REGISTER_COMPLEX_KERNEL(fft_c2c, Device::kCpu, ComplexToComplex);
SCULL_REGISTER_TYPED_KERNEL(fft_r2c, Device::kCpu, RealToComplex, float, double);
SCULL_REGISTER_COMPLEX_KERNEL(fft_c2r, Device::kCpu, ComplexToReal);

}  // namespace
}  // namespace scull::cpu
