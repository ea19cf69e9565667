#include <numeric>

#include "kernels/cuda/strided_copy.h"
#include "kernels/resampling_taps.h"

namespace scull::cuda {
namespace {

using internal::InterpVersion;
using internal::ResizeShape;

// A sparse matrix on the device: result i is made of the taps from starts[i] to starts[i + 1].
struct Blend {
  const int64_t* starts;
  const Tap* taps;
};

// For the gradient, the same taps are sorted by their inputs.
Blend UploadBlend(const KernelContext& ctx, const ResizeShape& resize, const ResizeShape::Axis& axis,
                  bool is_backward) {
  const Taps listed = ListTaps(ctx, resize.resampling, axis);
  const int64_t count = axis.outputs * listed.count;
  const int64_t results = is_backward ? axis.inputs : axis.outputs;
  const std::span starts(ctx.cpu().Scratch<int64_t>(results + 2), results + 2);
  const std::span taps(ctx.cpu().Scratch<Tap>(count), count);
  const auto result_of = [&](int64_t i) { return is_backward ? listed.all[i].input : i / listed.count; };
  std::ranges::fill(starts, 0);
  for (int64_t i = 0; i < count; ++i) ++starts[result_of(i) + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (int64_t i = 0; i < count; ++i)
    taps[starts[result_of(i) + 1]++] = {is_backward ? i / listed.count : listed.all[i].input,
                                        listed.all[i].weight};
  return {StreamOf(ctx).Upload<int64_t>(starts), StreamOf(ctx).Upload<Tap>(taps)};
}

// One axis at a time.
template <typename T>
void Resize(const KernelContext& ctx, const ResizeShape& resize, const Tensor& from, const Tensor& to,
            bool is_backward) {
  Stream& stream = StreamOf(ctx);
  if (from.shape() == to.shape()) return CopyTensor(stream, from, to);  // Whatever the scale, as in Paddle.
  if (from.size() == 0 || to.size() == 0) return stream.Zero(Elements<T>(to), to.byte_size());
  const T* x = Elements<T>(from);
  int64_t size = from.size();
  int64_t inner = resize.channels_last ? resize.output.back() : 1;
  for (int index = 2; index >= 0; --index) {
    const ResizeShape::Axis& axis = resize.axes[index];
    if (axis.inputs == 1 && axis.outputs == 1) continue;
    const int64_t sources = is_backward ? axis.outputs : axis.inputs;
    const Divisor results(is_backward ? axis.inputs : axis.outputs);
    const Divisor step(inner);
    const Blend blend = UploadBlend(ctx, resize, axis, is_backward);
    const bool is_last =
        std::ranges::all_of(std::span(resize.axes).first(index),
                            [](const ResizeShape::Axis& each) { return each.inputs * each.outputs == 1; });
    size = size / sources * results.value();
    T* out = is_last ? Elements<T>(to) : stream.Scratch<T>(size);
    ForEach(stream, size, [=] __device__(int64_t i) {
      const int64_t result = i / step % results;
      const T* lane = x + i / step / results * sources * step.value() + i % step;
      T sum = 0;
      for (int64_t at = blend.starts[result]; at < blend.starts[result + 1]; ++at)
        sum += lane[blend.taps[at].input * step.value()] * static_cast<T>(blend.taps[at].weight);
      out[i] = sum;
    });
    x = out;
    inner *= results.value();
  }
}

template <InterpVersion kVersion>
struct Kernels {
  template <typename T>
  static void Forward(KernelContext& ctx) {
    Resize<T>(ctx, ResizeShape(ctx, kVersion), ctx.Input("X"), ctx.Output("Out"), /*is_backward=*/false);
  }

  template <typename T>
  static void Backward(KernelContext& ctx) {
    Resize<T>(ctx, ResizeShape(ctx, kVersion), ctx.Input("Out@GRAD"), ctx.Output("X@GRAD"),
              /*is_backward=*/true);
  }
};

using First = Kernels<InterpVersion::kFirst>;
using Second = Kernels<InterpVersion::kSecond>;

SCULL_REGISTER_TYPED_KERNEL(bilinear_interp, Device::kCuda, First::Forward, float, double);
SCULL_REGISTER_TYPED_KERNEL(bilinear_interp_grad, Device::kCuda, First::Backward, float, double);
SCULL_REGISTER_TYPED_KERNEL(bilinear_interp_v2, Device::kCuda, Second::Forward, float, double);
SCULL_REGISTER_TYPED_KERNEL(bilinear_interp_v2_grad, Device::kCuda, Second::Backward, float, double);

}  // namespace
}  // namespace scull::cuda
