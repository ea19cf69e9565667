// As on the CPU, each lane is transformed in float64.
#include "kernels/cuda/signal/fourier.h"
#include "kernels/fourier_factor.h"
#include "kernels/lane_index.h"

namespace scull::cuda {
namespace {

// One of the two tensors may be real, and the other then holds a spectrum or its first half. They may also be
// the same.
template <typename T>
void TransformAxis(const KernelContext& ctx, const Tensor& from, int64_t axis, const Tensor& to) {
  Stream& stream = StreamOf(ctx);
  const Stream::ScratchScope scope(stream);
  const bool from_real = !IsComplex(from.dtype());
  const bool to_real = !IsComplex(to.dtype());
  const AxisSplit source = SplitAt(from.shape(), axis);
  const AxisSplit target = SplitAt(to.shape(), axis);
  const int64_t length = to_real ? target.length : source.length;
  const int64_t given = to_real ? std::min(source.length, length / 2 + 1) : length;

  const LaneIndex lanes(source);
  const Divisor by_length(length);
  const auto* x = reinterpret_cast<const T*>(Elements<std::byte>(from));
  auto* signals = stream.Scratch<Complex<double>>(target.lanes() * length);
  ForEach(stream, target.lanes() * length, [=] __device__(int64_t i) {
    const bool is_mirrored = to_real && 2 * (i % by_length) > length;
    const int64_t position = is_mirrored ? length - i % by_length : i % by_length;
    const int64_t at = lanes.Start(i / by_length) + position * lanes.step();
    signals[i] = position >= given ? Complex<double>()
                 : from_real       ? Complex<double>(x[at])
                                   : Complex<double>(x[2 * at], is_mirrored ? -x[2 * at + 1] : x[2 * at + 1]);
  });
  const Complex<double>* spectra = TransformRows(stream, signals, target.lanes(), length);

  const LaneIndex results(target);
  const double factor = ReadFourierFactor(ctx, length);
  const bool is_forward = ctx.Bool("forward");
  auto* out = reinterpret_cast<T*>(Elements<std::byte>(to));
  ForEach(stream, target.size(), [=] __device__(int64_t i) {
    // The inverse transform is the forward one, read backwards.
    const int64_t position = results.PositionOf(i);
    const Complex<double> bin =
        spectra[results.LaneOf(i) * length + (is_forward || position == 0 ? position : length - position)];
    out[to_real ? i : 2 * i] = static_cast<T>(bin.real() * factor);
    if (!to_real) out[2 * i + 1] = static_cast<T>(bin.imag() * factor);
  });
}

Tensor ScratchLike(const KernelContext& ctx, const Tensor& x) {
  return ScratchTensor(StreamOf(ctx), x.dtype(), x.shape());
}

constexpr Device kDevice = Device::kCuda;
#include "kernels/fft_kernels.inc"

}  // namespace
}  // namespace scull::cuda
