#include "kernels/cuda/image/convolution.h"

#include "kernels/cuda/image/image_index.h"
#include "kernels/cuda/product.h"
#include "kernels/cuda/reduction.h"
#include "kernels/cuda/strided_copy.h"

namespace scull::cuda {
namespace {

using internal::ConvShape;

// Patches are gathered for so many elements at a time.
constexpr int64_t kMostPatchElements = 64 << 20;

// Which elements meet, for a kernel.
struct Windows {
  explicit Windows(const ConvShape& shape)
      : conv(shape),
        input(shape.input),
        output(shape.output),
        group_inputs(shape.group_inputs()),
        group_outputs(shape.group_outputs()),
        taps(shape.taps()),
        across(shape.across.taps),
        strides{Divisor(shape.down.stride), Divisor(shape.across.stride)} {}

  // The element of the input's channel that an output's tap reads, or -1 for padding.
  constexpr int64_t InputOf(const Place& place, int64_t tap, int64_t channel) const {
    const int64_t y = conv.down.InputOf(place.y, tap / across);
    const int64_t x = conv.across.InputOf(place.x, tap % across);
    return y < 0 || y >= conv.input.height || x < 0 || x >= conv.input.width
               ? -1
               : input({place.image, channel, y, x});
  }

  // The element of the output's channel whose tap reads this input, or -1.
  constexpr int64_t OutputOf(const Place& place, int64_t tap, int64_t channel) const {
    const int64_t y = ReaderOf(conv.down, strides[0], place.y, tap / across);
    const int64_t x = ReaderOf(conv.across, strides[1], place.x, tap % across);
    return y < 0 || x < 0 ? -1 : output({place.image, channel, y, x});
  }

  ConvShape conv;
  ImageIndex input;
  ImageIndex output;
  Divisor group_inputs;
  Divisor group_outputs;
  Divisor taps;
  Divisor across;
  Divisor strides[2];
};

int64_t CountPixels(const ConvShape& conv) { return conv.output.count * conv.output.pixels(); }

int64_t PixelsAtOnce(const ConvShape& conv) {
  return conv.is_pointwise()
             ? CountPixels(conv)
             : std::clamp<int64_t>(
                   kMostPatchElements / std::max<int64_t>(conv.taps() * conv.input.channels, 1), 1,
                   std::max<int64_t>(CountPixels(conv), 1));
}

// [count, taps * inputs], for the output pixels from `first` on.
template <typename T>
Matrices<T> GatherPatches(Stream& stream, const ConvShape& conv, const T* input, int64_t first, int64_t count,
                          T* room) {
  const int64_t depth = conv.taps() * conv.input.channels;
  if (conv.is_pointwise()) return {input, count, depth};
  const Windows windows(conv);
  Tabulate(stream, count * depth, room, [=] __device__(int64_t i) {
    const int64_t piece = i / windows.group_inputs;
    const int64_t at = windows.InputOf(windows.output.PlaceOf(first + piece / windows.taps, 0),
                                       piece % windows.taps, i % windows.group_inputs);
    return at < 0 ? T{0} : input[at];
  });
  return {room, count, depth};
}

template <typename T>
T* TakeRoom(Stream& stream, const ConvShape& conv) {
  return conv.is_pointwise() ? nullptr
                             : stream.Scratch<T>(PixelsAtOnce(conv) * conv.taps() * conv.input.channels);
}

template <typename T>
void FilterGrad(Stream& stream, const ConvShape& conv, const T* input, const T* output_grad, T* grad) {
  const int64_t outputs = conv.output.channels;
  const int64_t size = outputs * conv.group_inputs() * conv.taps();
  const int64_t pixels = CountPixels(conv);
  if (!IsByProducts(conv) || pixels == 0) {
    const Windows windows(conv);
    const Divisor weights(size);
    const Divisor channels(outputs);
    // Neighbouring threads take neighbouring channels.
    const auto term = [=] __device__(int64_t i) {
      const Place place = windows.output.PlaceOf(i / weights, i % channels);
      const int64_t weight = i % weights / channels;
      const int64_t at = windows.InputOf(
          place, weight % windows.taps,
          place.channel / windows.group_outputs * windows.group_inputs.value() + weight / windows.taps);
      return at < 0 ? T{0} : input[at] * output_grad[windows.output(place)];
    };
    T* sums = stream.Scratch<T>(size);
    Reduce<Sum<T>>(stream, {1, pixels, size}, term, sums);
    return CopyFromView(stream, sums, StridedView(Shape{size / outputs, outputs}).Permuted({1, 0}), grad);
  }
  const int64_t step = PixelsAtOnce(conv);
  const int64_t parts = DivideRoundingUp(pixels, step);
  T* room = TakeRoom<T>(stream, conv);
  T* sums = parts == 1 && conv.taps() == 1 ? grad : stream.Scratch<T>((parts + 1) * size);
  for (int64_t part = 0; part < parts; ++part) {
    const int64_t count = std::min(step, pixels - part * step);
    Multiply(stream, Matrices<T>{output_grad + part * step * outputs, count, outputs}.Transposed(),
             GatherPatches(stream, conv, input, part * step, count, room), sums + part * size);
  }
  if (parts > 1) SumToShape(stream, sums, {parts, size}, {1, size}, sums + parts * size);
  if (sums != grad)
    CopyFromView(stream, parts > 1 ? sums + parts * size : sums,
                 StridedView(Shape{outputs, conv.taps(), conv.input.channels}).Permuted({0, 2, 1}), grad);
}

template <typename T>
void Conv(KernelContext& ctx) {
  const ConvShape conv(ctx);
  Convolve(StreamOf(ctx), conv, In<T>(ctx, "Input"),
           ArrangeWeights(StreamOf(ctx), conv, In<T>(ctx, "Filter")), Out<T>(ctx, "Output"));
}

template <typename T>
void ConvGrad(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const ConvShape conv(ctx);
  const T* output_grad = In<T>(ctx, "Output@GRAD");
  if (T* grad = Out<T>(ctx, "Input@GRAD"))
    ConvolveBack(stream, conv, output_grad, ArrangeWeights(stream, conv, In<T>(ctx, "Filter")), grad);
  if (T* grad = Out<T>(ctx, "Filter@GRAD")) FilterGrad(stream, conv, In<T>(ctx, "Input"), output_grad, grad);
}

// The images change their roles.
template <typename T>
void ConvTranspose(KernelContext& ctx) {
  const ConvShape conv{internal::ConvTransposeShape(ctx)};
  ConvolveBack(StreamOf(ctx), conv, In<T>(ctx, "Input"),
               ArrangeWeights(StreamOf(ctx), conv, In<T>(ctx, "Filter")), Out<T>(ctx, "Output"));
}

template <typename T>
void ConvTransposeGrad(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const ConvShape conv{internal::ConvTransposeShape(ctx)};
  const T* output_grad = In<T>(ctx, "Output@GRAD");
  if (T* grad = Out<T>(ctx, "Input@GRAD"))
    Convolve(stream, conv, output_grad, ArrangeWeights(stream, conv, In<T>(ctx, "Filter")), grad);
  if (T* grad = Out<T>(ctx, "Filter@GRAD")) FilterGrad(stream, conv, output_grad, In<T>(ctx, "Input"), grad);
}

SCULL_REGISTER_TYPED_KERNEL(conv2d, Device::kCuda, Conv, float, double);
SCULL_REGISTER_TYPED_KERNEL(conv2d_grad, Device::kCuda, ConvGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(conv2d_transpose, Device::kCuda, ConvTranspose, float, double);
SCULL_REGISTER_TYPED_KERNEL(conv2d_transpose_grad, Device::kCuda, ConvTransposeGrad, float, double);

}  // namespace

template <typename T>
const T* ArrangeWeights(Stream& stream, const ConvShape& conv, const T* filter) {
  if (!IsByProducts(conv) || conv.taps() == 1) return filter;
  const Shape shape{conv.output.channels, conv.input.channels, conv.taps()};
  T* weights = stream.Scratch<T>(shape.Count());
  CopyFromView(stream, filter, StridedView(shape).Permuted({0, 2, 1}), weights);
  return weights;
}

template <typename T>
void Convolve(Stream& stream, const ConvShape& conv, const T* input, const T* weights, T* output) {
  const Windows windows(conv);
  if (!IsByProducts(conv)) {
    return ForEach(stream, windows.output.size(), [=] __device__(int64_t i) {
      const Place place = windows.output.PlaceOf(i);
      const int64_t inputs = windows.conv.group_inputs();
      const int64_t taps = windows.taps.value();
      T sum = 0;
      for (int64_t tap = 0; tap < taps; ++tap) {
        for (int64_t c = 0; c < inputs; ++c) {
          const int64_t at = windows.InputOf(place, tap, place.channel / windows.group_outputs * inputs + c);
          if (at >= 0) sum += input[at] * weights[(place.channel * inputs + c) * taps + tap];
        }
      }
      output[i] = sum;
    });
  }
  const Matrices<T> filters{weights, conv.output.channels, conv.taps() * conv.input.channels};
  T* room = TakeRoom<T>(stream, conv);
  for (int64_t first = 0; first < CountPixels(conv); first += PixelsAtOnce(conv)) {
    const int64_t count = std::min(PixelsAtOnce(conv), CountPixels(conv) - first);
    Multiply(stream, GatherPatches(stream, conv, input, first, count, room), filters.Transposed(),
             output + first * conv.output.channels);
  }
}

// Each input gathers its terms, so no atomics are needed.
template <typename T>
void ConvolveBack(Stream& stream, const ConvShape& conv, const T* output_grad, const T* weights,
                  T* input_grad) {
  const Windows windows(conv);
  const int64_t inputs = conv.group_inputs();
  const int64_t outputs = conv.group_outputs();
  const int64_t taps = conv.taps();
  if (!IsByProducts(conv) || outputs == 0) {
    return ForEach(stream, windows.input.size(), [=] __device__(int64_t i) {
      const Place place = windows.input.PlaceOf(i);
      const int64_t first = place.channel / windows.group_inputs * outputs;
      T sum = 0;
      for (int64_t tap = 0; tap < taps; ++tap) {
        for (int64_t c = first; c < first + outputs; ++c) {
          const int64_t at = windows.OutputOf(place, tap, c);
          if (at >= 0)
            sum +=
                output_grad[at] * weights[(c * inputs + place.channel % windows.group_inputs) * taps + tap];
        }
      }
      input_grad[i] = sum;
    });
  }
  T* patches = conv.is_pointwise() ? input_grad : stream.Scratch<T>(CountPixels(conv) * taps * inputs);
  Multiply<T>(stream, {output_grad, CountPixels(conv), outputs}, {weights, outputs, taps * inputs}, patches);
  if (patches == input_grad) return;
  ForEach(stream, windows.input.size(), [=] __device__(int64_t i) {
    const Place place = windows.input.PlaceOf(i);
    T sum = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t at = windows.OutputOf(place, tap, 0);
      if (at >= 0) sum += patches[(at / windows.group_outputs * taps + tap) * inputs + place.channel];
    }
    input_grad[i] = sum;
  });
}

template const float* ArrangeWeights(Stream&, const ConvShape&, const float*);
template void Convolve(Stream&, const ConvShape&, const float*, const float*, float*);
template void ConvolveBack(Stream&, const ConvShape&, const float*, const float*, float*);

}  // namespace scull::cuda
