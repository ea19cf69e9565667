#include "kernels/cpu/image/depthwise_convolver.h"

#include "kernels/cpu/fused/depthwise.h"
#include "kernels/cpu/image/group_of_channels.h"
#include "kernels/cpu/simd/column_products.h"
#include "kernels/cpu/simd/sums.h"

namespace scull::cpu {
namespace {

using internal::ConvShape;
using internal::Images;

ConvShape OfOneImage(ConvShape shape) {
  shape.input.count = shape.output.count = 1;
  return shape;
}

int64_t SizeOf(const Images& image) { return image.pixels() * image.channels; }

// [taps, padded channels]
const float* ArrangeWeights(CpuContext& cpu, const Convolution& conv, bool are_reversed) {
  const int64_t taps = conv.shape.taps();
  const int64_t padded =
      DivideRoundingUp(conv.shape.groups, Depthwise::kChannelUnit) * Depthwise::kChannelUnit;
  auto* weights = cpu.Scratch<float>(taps * padded);
  std::fill_n(weights, taps * padded, 0.0F);
  const float* next = conv.filter.data<float>();
  for (int64_t channel = 0; channel < conv.shape.groups; ++channel) {
    for (int64_t tap = 0; tap < taps; ++tap)
      weights[(are_reversed ? taps - 1 - tap : tap) * padded + channel] = *next++;
  }
  return weights;
}

// Calls visit(cpu, image).
template <typename Visitor>
void ForEachImage(CpuContext& cpu, const ConvShape& shape, const Visitor& visit) {
  cpu.ParallelFor(shape.input.count, GrainForMultiplies(SizeOf(shape.output) * shape.taps()),
                  [&](const Part& part) {
                    for (int64_t image = part.begin; image < part.end; ++image) {
                      const CpuContext::ScratchScope scope(part.cpu);
                      visit(part.cpu, image);
                    }
                  });
}

const float* ReadPixels(CpuContext& cpu, const Images& one, const Tensor& images, int64_t image) {
  return GroupOfChannels<float>(cpu, one, 1, 0).Read(images.data<float>() + image * SizeOf(one)).data;
}

void ConvolveInto(CpuContext& cpu, const ConvShape& one, const float* pixels, const float* weights,
                  Tensor& images, int64_t image) {
  GroupOfChannels<float>(cpu, one.output, 1, 0)
      .Write(images.data<float>() + image * SizeOf(one.output), [&](float* out) {
        Depthwise{one, pixels, weights, out, {}}.ComputeLines(0, one.output.height);
      });
}

const float* Spread(CpuContext& cpu, const ConvShape& one, const Images& spread, const float* pixels) {
  if (SizeOf(spread) == SizeOf(one.output)) return pixels;
  auto* result = cpu.Scratch<float>(SizeOf(spread));
  std::fill_n(result, SizeOf(spread), 0.0F);
  for (int64_t y = 0; y < one.output.height; ++y) {
    for (int64_t x = 0; x < one.output.width; ++x, pixels += one.groups) {
      std::copy_n(pixels, one.groups,
                  result + (y * one.down.stride * spread.width + x * one.across.stride) * one.groups);
    }
  }
  return result;
}

// `sums` is [taps, channels].
void SumFilterGrad(const ConvShape& one, const float* input, const float* output_grad, float* sums) {
  const AddColumnProducts add = ChooseColumnProducts();
  const int64_t channels = one.groups;
  std::fill_n(sums, one.taps() * channels, 0.0F);
  for (int64_t y = 0; y < one.output.height; ++y) {
    for (int64_t tap = 0; tap < one.taps(); ++tap) {
      const int64_t row = one.down.InputOf(y, tap / one.across.taps);
      const auto [left, right] = OutputsInside(one.across, tap % one.across.taps);
      if (row < 0 || row >= one.input.height || left >= right) continue;
      const int64_t first = row * one.input.width + one.across.InputOf(left, tap % one.across.taps);
      add({input + first * channels, right - left, channels, one.across.stride * channels},
          output_grad + (y * one.output.width + left) * channels, sums + tap * channels);
    }
  }
}

}  // namespace

bool DepthwiseConvolver::Suits(const Convolution& conv) {
  constexpr int64_t kFewestChannels = 4;
  constexpr int64_t kLongestStride = 2;  // Beyond it, the gradient would multiply mostly zeros.
  const ConvShape& shape = conv.shape;
  return shape.group_inputs() == 1 && shape.group_outputs() == 1 && shape.groups >= kFewestChannels &&
         std::max(shape.down.stride, shape.across.stride) <= kLongestStride && conv.input.size() > 0 &&
         shape.output.pixels() > 0;
}

void DepthwiseConvolver::Forward(CpuContext& cpu, const Convolution& conv, Tensor& output) {
  const ConvShape one = OfOneImage(conv.shape);
  const float* weights = ArrangeWeights(cpu, conv, /*are_reversed=*/false);
  ForEachImage(cpu, conv.shape, [&](CpuContext& own, int64_t image) {
    ConvolveInto(own, one, ReadPixels(own, one.input, conv.input, image), weights, output, image);
  });
}

void DepthwiseConvolver::Backward(CpuContext& cpu, const Convolution& conv, const ConvGrads& grads) {
  const ConvShape one = OfOneImage(conv.shape);
  const ConvShape back = Reversed(one);
  const float* weights =
      grads.of_input != nullptr ? ArrangeWeights(cpu, conv, /*are_reversed=*/true) : nullptr;
  const int64_t images = conv.shape.input.count;
  const int64_t size = conv.filter.size();
  auto* sums = cpu.Scratch<float>((images + 1) * size);  // For each image, and then for all.
  ForEachImage(cpu, conv.shape, [&](CpuContext& own, int64_t image) {
    const float* output_grad = ReadPixels(own, one.output, grads.of_output, image);
    if (grads.of_filter != nullptr)
      SumFilterGrad(one, ReadPixels(own, one.input, conv.input, image), output_grad, sums + image * size);
    if (grads.of_input != nullptr)
      ConvolveInto(own, back, Spread(own, one, back.input, output_grad), weights, *grads.of_input, image);
  });
  if (grads.of_filter == nullptr) return;
  float* total = sums + images * size;
  Sums<float>::Get().sum_rows({sums, images, size, size}, 1, total);
  Matrices<float>::Get().copy(MatrixView<float>{total, one.taps(), one.groups}.Transposed(),
                              grads.of_filter->data<float>(), one.taps());
}

}  // namespace scull::cpu
