#include "kernels/cpu/grain.h"
#include "kernels/cpu/image/conv2d_reference.h"
#include "kernels/cpu/image/patch_matrix.h"
#include "kernels/cpu/simd/matrices.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

using internal::ConvShape;

// One group's channels of a batch of images. The products want them as a dense matrix, a pixel in each row.
template <typename T>
class GroupOfChannels {
 public:
  GroupOfChannels(CpuContext& cpu, const internal::Images& images, int64_t groups, int64_t group)
      : cpu_(cpu), images_(images), width_(images.channels / groups), first_(group * width_) {}

  MatrixView<T> Read(const T* tensor) const {
    if (IsMatrix()) return {tensor, rows(), width_};
    T* matrix = cpu_.Scratch<T>(rows() * width_);
    ForEachRun([&](int64_t at, int64_t row, int64_t count) {
      Matrices<T>::Get().copy({tensor + at, count, width_, images_.pixel_stride(), ChannelStride()},
                              matrix + row * width_, width_);
    });
    return {matrix, rows(), width_};
  }

  // Stores the matrix that compute(matrix) writes.
  template <typename Compute>
  void Write(T* tensor, const Compute& compute) const {
    if (IsMatrix()) return compute(tensor);
    T* matrix = cpu_.Scratch<T>(rows() * width_);
    compute(matrix);
    ForEachRun([&](int64_t at, int64_t row, int64_t count) {
      const MatrixView<T> run{matrix + row * width_, count, width_};
      if (images_.channels_last) return Matrices<T>::Get().copy(run, tensor + at, images_.channels);
      Matrices<T>::Get().copy(run.Transposed(), tensor + at, images_.pixels());
    });
  }

 private:
  int64_t rows() const { return images_.count * images_.pixels(); }
  int64_t ChannelStride() const { return images_.channels_last ? 1 : images_.pixels(); }
  bool IsMatrix() const { return ChannelStride() == 1 && width_ == images_.channels; }

  // Calls visit(offset in the tensor, first row, rows) for runs of pixels that lie in one image.
  template <typename Visitor>
  void ForEachRun(const Visitor& visit) const {
    cpu_.ParallelFor(rows(), GrainForBytes(width_ * sizeof(T)), [&](const Part& part) {
      for (int64_t row = part.begin; row < part.end;) {
        const int64_t pixel = row % images_.pixels();
        const int64_t count = std::min(part.end - row, images_.pixels() - pixel);
        visit(images_.PlaneStart(row / images_.pixels(), first_) + pixel * images_.pixel_stride(), row,
              count);
        row += count;
      }
    });
  }

  CpuContext& cpu_;
  internal::Images images_;
  int64_t width_;
  int64_t first_;
};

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

// The products put zeros in place of terms that do not exist. Times an infinity, those would give NaN.
template <typename T>
bool SuitsProducts(const KernelContext& ctx, const ConvShape& conv, std::initializer_list<Name> factors) {
  constexpr int64_t kLeastPairs = 8;  // Narrower groups, such as depthwise ones, would leave the tiles empty.
  if (conv.group_inputs() * conv.group_outputs() < kLeastPairs || ctx.Input("Input").size() == 0)
    return false;
  return std::ranges::all_of(factors, [&](Name slot) {
    return Matrices<T>::Get().is_finite(ctx.Input(slot).data<T>(), ctx.Input(slot).size());
  });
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
void Conv(KernelContext& ctx) {
  const ConvShape conv(ctx);
  if (!SuitsProducts<T>(ctx, conv, {"Filter"})) return ReferenceConv<T>(ctx);
  CpuContext& cpu = ctx.cpu();
  for (int64_t group = 0; group < conv.groups; ++group) {
    const CpuContext::ScratchScope scope(cpu);
    const auto input =
        GroupOfChannels<T>(cpu, conv.input, conv.groups, group).Read(ctx.Input("Input").data<T>());
    const MatrixView<T> first_tap = FirstOfTaps(cpu, conv, ctx.Input("Filter").data<T>(), group);
    GroupOfChannels<T>(cpu, conv.output, conv.groups, group)
        .Write(ctx.Output("Output").data<T>(),
               [&](T* out) { Convolve(cpu, conv, Direction::kForward, input, first_tap.Transposed(), out); });
  }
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
void ConvGrad(KernelContext& ctx) {
  const ConvShape conv(ctx);
  if (!SuitsProducts<T>(ctx, conv, {"Filter", "Output@GRAD"})) return ReferenceConvGrad<T>(ctx);
  CpuContext& cpu = ctx.cpu();
  for (int64_t group = 0; group < conv.groups; ++group) {
    const CpuContext::ScratchScope scope(cpu);
    const GroupOfChannels<T> inputs(cpu, conv.input, conv.groups, group);
    const auto output_grad =
        GroupOfChannels<T>(cpu, conv.output, conv.groups, group).Read(ctx.Input("Output@GRAD").data<T>());
    if (Tensor* grad = ctx.OptionalOutput("Input@GRAD")) {
      const CpuContext::ScratchScope inner_scope(cpu);
      const MatrixView<T> first_tap = FirstOfTaps(cpu, conv, ctx.Input("Filter").data<T>(), group);
      inputs.Write(grad->data<T>(),
                   [&](T* out) { Convolve(cpu, conv, Direction::kBackward, output_grad, first_tap, out); });
    }
    if (Tensor* grad = ctx.OptionalOutput("Filter@GRAD")) {
      FilterGrad(cpu, conv, inputs.Read(ctx.Input("Input").data<T>()), output_grad,
                 grad->data<T>() + grad->size() / conv.groups * group);
    }
  }
}

SCULL_REGISTER_TYPED_KERNEL(conv2d, Device::kCpu, Conv, float, double).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(conv2d_grad, Device::kCpu, ConvGrad, float, double).Priority(kTuned);

}  // namespace
}  // namespace scull::cpu
