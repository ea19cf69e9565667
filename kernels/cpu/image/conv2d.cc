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
bool IsFinite(const Tensor& factor) {
  return Matrices<T>::Get().is_finite(factor.data<T>(), factor.size());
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

template <typename T>
void FilterGrad(CpuContext& cpu, const ConvShape& conv, const MatrixView<T>& input,
                const MatrixView<T>& output_grad, T* grad) {
  const int64_t inputs = input.columns;
  const int64_t outputs = output_grad.columns;
  T* by_tap = cpu.Scratch<T>(conv.taps() * inputs * outputs);
  MultiplyTransposed(cpu, PatchMatrix(cpu, conv, Direction::kForward, input.data, inputs, input.row_stride),
                     output_grad, by_tap, Write::kOverwrite);
  for (int64_t channel = 0; channel < inputs; ++channel) {
    const MatrixView<T> taps{by_tap + channel * outputs, conv.taps(), outputs, inputs * outputs};
    Matrices<T>::Get().copy(taps.Transposed(), grad + channel * conv.taps(), inputs * conv.taps());
  }
}

template <typename T>
struct TunedConvolver {
  static bool IsDepthwise(const Convolution& conv) {
    return std::is_same_v<T, float> && DepthwiseConvolver::Suits(conv);
  }

  static void Forward(CpuContext& cpu, const Convolution& conv, Tensor& output) {
    if (IsDepthwise(conv)) return DepthwiseConvolver::Forward(cpu, conv, output);
    if (!SuitsProducts(conv) || !IsFinite<T>(conv.filter))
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

  static void Backward(CpuContext& cpu, const Convolution& conv, const ConvGrads& grads) {
    if (IsDepthwise(conv) && IsFinite<T>(conv.filter)) return DepthwiseConvolver::Backward(cpu, conv, grads);
    if (!SuitsProducts(conv) || !IsFinite<T>(conv.filter) || !IsFinite<T>(grads.of_output))
      return ReferenceConvolver<T>::Backward(cpu, conv, grads);
    const ConvShape& shape = conv.shape;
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

using Kernels = ConvKernels<TunedConvolver>;

SCULL_REGISTER_TYPED_KERNEL(conv2d, Device::kCpu, Kernels::Conv, float, double).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(conv2d_grad, Device::kCpu, Kernels::Grad, float, double).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(conv2d_transpose_grad, Device::kCpu, Kernels::TransposeGrad, float, double)
    .Priority(kTuned);

}  // namespace
}  // namespace scull::cpu
