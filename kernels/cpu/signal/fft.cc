// Each lane is transformed in float64.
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
void TransformLanes(const KernelContext& ctx, const Tensor& from, int64_t axis, Tensor& to) {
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

template <typename T>
void TransformAxis(const KernelContext& ctx, const Tensor& from, int64_t axis, Tensor& to) {
  if (!IsComplex(from.dtype())) return TransformLanes<T, std::complex<T>>(ctx, from, axis, to);
  if (!IsComplex(to.dtype())) return TransformLanes<std::complex<T>, T>(ctx, from, axis, to);
  TransformLanes<std::complex<T>, std::complex<T>>(ctx, from, axis, to);
}

Tensor ScratchLike(const KernelContext& ctx, const Tensor& x) {
  return ScratchTensor(ctx.cpu(), x.dtype(), x.shape());
}

constexpr Device kDevice = Device::kCpu;
#include "kernels/fft_kernels.inc"

}  // namespace
}  // namespace scull::cpu
