#include <utility>

#include "kernels/cpu/fused/tile_range.h"
#include "kernels/cpu/fused/tiles.h"
#include "kernels/cpu/fused/winograd.h"
#include "kernels/cpu/image/conv2d_transpose.h"
#include "kernels/cpu/image/depthwise_convolver.h"
#include "kernels/cpu/image/group_of_channels.h"
#include "kernels/cpu/image/patch_matrix.h"
#include "kernels/cpu/simd/matrices.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

using internal::ConvShape;

// A group's weights, which Filter holds as [outputs, inputs, taps],
// as a matrix [outputs, inputs] for each tap.
template <typename T>
MatrixView<T> FirstOfTaps(CpuContext& cpu, const ConvShape& conv, const T* filter, int64_t group) {
  const int64_t pairs = conv.group_outputs() * conv.group_inputs();
  const MatrixView<T> weights = MatrixView<T>{filter, pairs, conv.taps()}.Next(group);
  if (conv.taps() == 1) return {weights.data, conv.group_outputs(), conv.group_inputs()};
  T* by_tap = cpu.Scratch<T>(weights.size());
  Matrices<T>::Get().copy(weights.Transposed(), by_tap, pairs);
  return {by_tap, conv.group_outputs(), conv.group_inputs()};
}

// The tuned kernels put zeros in place of terms that do not exist. Times an infinity, those would give NaN.
template <typename T>
bool IsSafe(const Convolution& conv, const Tensor& factor) {
  return conv.shape.is_pointwise() || Matrices<T>::Get().is_finite(factor.data<T>(), factor.size());
}

bool SuitsProducts(const Convolution& conv) {
  constexpr int64_t kLeastPairs = 8;  // Narrower groups would leave the tiles empty.
  return conv.shape.group_inputs() * conv.shape.group_outputs() >= kLeastPairs && conv.input.size() > 0;
}

// Convolves one group, or takes the gradient of its output back to its input.
template <typename T>
void Convolve(CpuContext& cpu, const ConvShape& conv, Direction direction, const MatrixView<T>& pixels,
              const MatrixView<T>& first_tap, T* out) {
  const PatchMatrix patches(cpu, conv, direction, pixels.data, pixels.columns, pixels.row_stride);
  Multiply(cpu, patches, Panels<T>::ForOneUse(cpu, first_tap, conv.taps(), patches.rows()), out,
           Write::kOverwrite);
}

// From [taps, inputs, outputs] to Filter's order.
template <typename T>
void StoreFilterGrad(CpuContext& cpu, const ConvShape& conv, const T* by_tap, T* grad) {
  const int64_t inputs = conv.group_inputs();
  const int64_t outputs = conv.group_outputs();
  cpu.ParallelFor(inputs, GrainForBytes(conv.taps() * outputs * sizeof(T)), [&](const Part& part) {
    for (int64_t channel = part.begin; channel < part.end; ++channel) {
      const MatrixView<T> taps{by_tap + channel * outputs, conv.taps(), outputs, inputs * outputs};
      Matrices<T>::Get().copy(taps.Transposed(), grad + channel * conv.taps(), inputs * conv.taps());
    }
  });
}

template <typename T>
void FilterGrad(CpuContext& cpu, const ConvShape& conv, const MatrixView<T>& input,
                const MatrixView<T>& output_grad, T* grad) {
  if (conv.is_pointwise())
    return MultiplyTransposed(cpu, DenseRows<T>(output_grad), input, grad, Write::kOverwrite);
  const PatchMatrix patches(cpu, conv, Direction::kForward, input.data, input.columns, input.row_stride);
  T* by_tap = cpu.Scratch<T>(conv.taps() * input.columns * output_grad.columns);
  MultiplyTransposed(cpu, patches, output_grad, by_tap, Write::kOverwrite);
  StoreFilterGrad(cpu, conv, by_tap, grad);
}

template <typename T>
struct TunedConvolver {
  static bool IsDepthwise(const Convolution& conv) {
    return std::is_same_v<T, float> && DepthwiseConvolver::Suits(conv);
  }

  static void Forward(CpuContext& cpu, const Convolution& conv, Tensor& output) {
    if (IsDepthwise(conv)) return DepthwiseConvolver::Forward(cpu, conv, output);
    if (!SuitsProducts(conv) || !IsSafe<T>(conv, conv.filter))
      return ReferenceConvolver<T>::Forward(cpu, conv, output);
    const ConvShape& shape = conv.shape;
    for (int64_t group = 0; group < shape.groups; ++group) {
      const CpuContext::ScratchScope scope(cpu);
      const auto input = GroupOfChannels<T>(cpu, shape.input, shape.groups, group).Read(conv.input.data<T>());
      const MatrixView<T> first_tap = FirstOfTaps(cpu, shape, conv.filter.data<T>(), group);
      GroupOfChannels<T>(cpu, shape.output, shape.groups, group).Write(output.data<T>(), [&](T* out) {
        Convolve(cpu, shape, Direction::kForward, input, first_tap.Transposed(), out);
      });
    }
  }

  static void Backward(CpuContext& cpu, const Convolution& conv, ConvGrads grads) {
    if (IsDepthwise(conv) && IsSafe<T>(conv, conv.filter))
      return DepthwiseConvolver::Backward(cpu, conv, grads);
    if (!SuitsProducts(conv) || !IsSafe<T>(conv, conv.filter) || !IsSafe<T>(conv, grads.of_output))
      return ReferenceConvolver<T>::Backward(cpu, conv, grads);
    const ConvShape& shape = conv.shape;
    // With a stride, most pieces of a backward patch would be zeros.
    if (std::is_same_v<T, float> && grads.of_input != nullptr && shape.input.channels_last &&
        shape.down.stride * shape.across.stride > 1 && grads.of_output.size() > 0) {
      const CpuContext::ScratchScope scope(cpu);
      ConvolveTransposed(cpu, internal::ConvTransposeShape(shape), grads.of_output.data<float>(),
                         TransposedFilter::ForOneUse(cpu, conv.filter, shape.groups),
                         std::exchange(grads.of_input, nullptr)->data<float>());
    }
    for (int64_t group = 0; group < shape.groups; ++group) {
      const CpuContext::ScratchScope scope(cpu);
      const GroupOfChannels<T> inputs(cpu, shape.input, shape.groups, group);
      const auto output_grad =
          GroupOfChannels<T>(cpu, shape.output, shape.groups, group).Read(grads.of_output.data<T>());
      if (Tensor* grad = grads.of_input) {
        const CpuContext::ScratchScope inner_scope(cpu);
        const MatrixView<T> first_tap = FirstOfTaps(cpu, shape, conv.filter.data<T>(), group);
        inputs.Write(grad->data<T>(), [&](T* out) {
          Convolve(cpu, shape, Direction::kBackward, output_grad, first_tap, out);
        });
      }
      if (Tensor* grad = grads.of_filter) {
        FilterGrad(cpu, shape, inputs.Read(conv.input.data<T>()), output_grad,
                   grad->data<T>() + grad->size() / shape.groups * group);
      }
    }
  }
};

// For NHWC images, by Winograd's method where that gains.
template <std::same_as<float> T>
struct TiledConvolver {
  static void Forward(CpuContext& cpu, const Convolution& conv, Tensor& output) {
    const ConvShape& shape = conv.shape;
    if (!SuitsWinograd(shape) || !IsSafe<T>(conv, conv.filter))
      return TunedConvolver<T>::Forward(cpu, conv, output);
    const T* filter = conv.filter.data<T>();
    Convolve(cpu, shape, conv.input, FirstOfTaps(cpu, shape, filter, 0).Transposed(),
             MeasureGains(cpu, filter, shape.output.channels, shape.input.channels, shape.taps(), nullptr),
             output);
  }

  static void Backward(CpuContext& cpu, const Convolution& conv, ConvGrads grads) {
    const ConvShape& shape = conv.shape;
    const int64_t pairs = shape.input.channels * shape.output.channels;
    if (!SuitsWinograd(shape) || !IsSafe<T>(conv, conv.filter))
      return TunedConvolver<T>::Backward(cpu, conv, grads);
    T* by_tap = cpu.Scratch<T>(conv.filter.size());
    if (grads.of_input != nullptr) {
      const CpuContext::ScratchScope scope(cpu);
      const T* filter = conv.filter.data<T>();
      Matrices<T>::Get().copy(MatrixView<T>{filter, pairs, shape.taps()}.Transposed(),
                              by_tap + (shape.taps() - 1) * pairs, -pairs);
      Convolve(
          cpu, Reversed(shape), grads.of_output, {by_tap, shape.output.channels, shape.input.channels},
          MeasureGains(cpu, filter, 1, shape.output.channels, shape.input.channels * shape.taps(), nullptr),
          *std::exchange(grads.of_input, nullptr));
    }
    if (grads.of_filter == nullptr) return;
    if (shape.output.channels % kFloatsInLine == 0) {
      FilterGradByWinograd(cpu, shape, conv.input.data<T>(), grads.of_output.data<T>(), by_tap);
      // An infinity would have spread to taps that do not read it.
      if (Matrices<T>::Get().is_finite(by_tap, conv.filter.size()))
        return StoreFilterGrad(cpu, shape, by_tap, grads.of_filter->data<T>());
    }
    TunedConvolver<T>::Backward(cpu, conv, grads);
  }

  static void Convolve(CpuContext& cpu, const ConvShape& shape, const Tensor& input,
                       const MatrixView<T>& first_tap, const float* gains, Tensor& output) {
    ConvolveByWinograd(cpu, shape, input.data<T>(),
                       Panels<T>::ForOneUse(cpu, first_tap, shape.taps(), INT64_MAX), gains, output.data<T>(),
                       {});
  }
};

using Kernels = ConvKernels<TunedConvolver>;
using TiledKernels = ConvKernels<TiledConvolver>;

SCULL_REGISTER_TYPED_KERNEL(private_tiled_conv2d, Device::kCpu, TiledKernels::Conv, float);
SCULL_REGISTER_TYPED_KERNEL(private_tiled_conv2d_grad, Device::kCpu, TiledKernels::Grad, float);

SCULL_REGISTER_TYPED_KERNEL(conv2d, Device::kCpu, Kernels::Conv, float, double).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(conv2d_grad, Device::kCpu, Kernels::Grad, float, double).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(conv2d_transpose_grad, Device::kCpu, Kernels::TransposeGrad, float, double)
    .Priority(kTuned);

}  // namespace
}  // namespace scull::cpu
