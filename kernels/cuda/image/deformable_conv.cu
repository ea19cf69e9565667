#include "kernels/cuda/picked_rows.h"
#include "kernels/cuda/product.h"
#include "kernels/cuda/reduction.h"
#include "kernels/deformation.h"

namespace scull::cuda {
namespace {

// One image's patches are [channels, taps, outputs]. Its samples are [fields, taps, outputs], as in Mask.
template <typename T>
struct Patches {
  explicit Patches(const KernelContext& ctx)
      : deformation(ctx),
        input(In<T>(ctx, "Input")),
        outputs(deformation.outputs()),
        columns(deformation.across.outputs),
        taps(deformation.taps()),
        tap_columns(deformation.across.taps),
        field_channels(deformation.channels / deformation.fields),
        of_plane(deformation.taps() * deformation.outputs()) {}

  constexpr int64_t size() const { return deformation.channels * of_plane.value(); }
  constexpr int64_t samples() const { return deformation.fields * of_plane.value(); }

  __device__ typename Deformation<T>::Sample SampleOf(int64_t image, int64_t index) const {
    const int64_t output = index % outputs;
    const int64_t tap = index / outputs % taps;
    return deformation.SampleAt(image * samples() + index - output, output,
                                deformation.down.InputOf(output / columns, tap / tap_columns),
                                deformation.across.InputOf(output % columns, tap % tap_columns));
  }

  __device__ T PixelOf(int64_t image, int64_t channel, int64_t pixel) const {
    return pixel < 0 ? 0 : input[(image * deformation.channels + channel) * deformation.inputs() + pixel];
  }

  Deformation<T> deformation;
  const T* input;
  Divisor outputs;
  Divisor columns;
  Divisor taps;
  Divisor tap_columns;
  Divisor field_channels;
  Divisor of_plane;
};

template <typename T>
void SamplePatches(Stream& stream, const Patches<T> patches, int64_t image, T* to) {
  ForEach(stream, patches.size(), [=] __device__(int64_t i) {
    const int64_t channel = i / patches.of_plane;
    const auto sample = patches.SampleOf(
        image, channel / patches.field_channels * patches.of_plane.value() + i % patches.of_plane);
    T value = 0;
    for (int corner = 0; corner < 4; ++corner)
      value += sample.WeightOf(corner) * patches.PixelOf(image, channel, sample.pixels[corner]);
    to[i] = value * sample.factor;
  });
}

template <typename T>
Matrices<T> WeightsOfGroups(const KernelContext& ctx) {
  const Shape& filter = ctx.Input("Filter").shape();
  return {In<T>(ctx, "Filter"), filter[0] / ctx.Int("groups"), filter.Count(1, 4)};
}

template <typename T>
void DeformableConv(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const Tensor& output = ctx.Output("Output");
  if (ctx.Input("Input").size() == 0) return Clear(stream, output);
  const Patches<T> patches(ctx);
  const Matrices<T> weights = WeightsOfGroups<T>(ctx);
  T* sampled = stream.Scratch<T>(patches.size());
  for (int64_t image = 0; image < output.shape()[0]; ++image) {
    SamplePatches(stream, patches, image, sampled);
    Multiply<T>(stream, weights, {sampled, weights.columns, patches.outputs.value()},
                Elements<T>(output) + image * output.shape().Count(1, 4), ctx.Int("groups"));
  }
}

// Each sample adds up over its channels what moves its offsets and its factor, and notes the pixels that it
// read.
template <typename T>
void PassToSamples(const KernelContext& ctx, const Patches<T> patches, int64_t image, const T* arriving,
                   const Readings<T> readings) {
  T* offset_grad = Out<T>(ctx, "Offset@GRAD");
  T* mask_grad = Out<T>(ctx, "Mask@GRAD");
  ForEach(StreamOf(ctx), patches.samples(), [=] __device__(int64_t i) {
    const auto sample = patches.SampleOf(image, i);
    const int64_t field = i / patches.of_plane;
    const int64_t first = field * patches.field_channels.value();
    T down = 0;
    T across = 0;
    T value = 0;
    for (int corner = 0; corner < 4; ++corner) {
      readings.Note(field, i, corner, sample.pixels[corner], sample.WeightOf(corner) * sample.factor);
      if (sample.pixels[corner] < 0) continue;
      const T pull = Fold<Sum<T>>(first, first + patches.field_channels.value(), 1, [&](int64_t channel) {
        return arriving[channel * patches.of_plane.value() + i % patches.of_plane] *
               patches.PixelOf(image, channel, sample.pixels[corner]);
      });
      down += pull * sample.SlopeDown(corner);
      across += pull * sample.SlopeAcross(corner);
      value += pull * sample.WeightOf(corner);
    }
    if (mask_grad != nullptr) mask_grad[sample.mask] = value;
    if (offset_grad == nullptr) return;
    offset_grad[sample.offset] = down * sample.factor;
    offset_grad[sample.offset + patches.outputs.value()] = across * sample.factor;
  });
}

template <typename T>
void DeformableConvGrad(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const Tensor& input = ctx.Input("Input");
  const Tensor& output_grad = ctx.Input("Output@GRAD");
  if (input.size() == 0 || output_grad.size() == 0)
    return ClearWanted(ctx, {"Input@GRAD", "Offset@GRAD", "Filter@GRAD", "Mask@GRAD"});
  const Patches<T> patches(ctx);
  const Matrices<T> weights = WeightsOfGroups<T>(ctx);
  const int64_t images = input.shape()[0];
  const int64_t groups = ctx.Int("groups");
  const int64_t filter_size = ctx.Input("Filter").size();
  const Readings<T> readings(
      stream, {patches.deformation.fields, patches.field_channels.value(), patches.of_plane.value()}, 4,
      patches.deformation.inputs());
  T* input_grad = Out<T>(ctx, "Input@GRAD");
  T* filter_grad = Out<T>(ctx, "Filter@GRAD");
  T* filter_shares = filter_grad == nullptr ? nullptr : stream.Scratch<T>(images * filter_size);
  T* room = stream.Scratch<T>(patches.size());
  ClearWanted(ctx, {"Input@GRAD"});
  for (int64_t image = 0; image < images; ++image) {
    const Stream::ScratchScope scope(stream);
    const Matrices<T> arriving{Elements<T>(output_grad) + image * output_grad.shape().Count(1, 4),
                               weights.rows, patches.outputs.value()};
    Multiply(stream, weights.Transposed(), arriving, room, groups);
    PassToSamples<T>(ctx, patches, image, room, readings);
    if (input_grad != nullptr) readings.Spread(stream, room, input_grad + image * input.shape().Count(1, 4));
    if (filter_grad == nullptr) continue;
    SamplePatches(stream, patches, image, room);
    Multiply(stream, arriving, Matrices<T>{room, weights.columns, arriving.columns}.Transposed(),
             filter_shares + image * filter_size, groups);
  }
  if (filter_grad != nullptr)
    SumToShape<T>(stream, filter_shares, {images, filter_size}, {1, filter_size}, filter_grad);
}

SCULL_REGISTER_TYPED_KERNEL(deformable_conv, Device::kCuda, DeformableConv, float, double);
SCULL_REGISTER_TYPED_KERNEL(deformable_conv_grad, Device::kCuda, DeformableConvGrad, float, double);

}  // namespace
}  // namespace scull::cuda
