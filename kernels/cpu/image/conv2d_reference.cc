#include "kernels/cpu/image/convolution.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

using internal::ConvShape;

// Calls visit(offset in Input, offset in Output) for each product that one weight has in one image.
template <typename Visitor>
void ForEachProduct(const ConvShape& conv, int64_t image, int64_t weight, const Visitor& visit) {
  const int64_t tap_x = weight % conv.across.taps;
  const int64_t tap_y = weight / conv.across.taps % conv.down.taps;
  const int64_t out_channel = weight / conv.taps() / conv.group_inputs();
  const int64_t in_channel =
      out_channel / conv.group_outputs() * conv.group_inputs() + weight / conv.taps() % conv.group_inputs();
  const int64_t in_plane = conv.input.PlaneStart(image, in_channel);
  const int64_t out_plane = conv.output.PlaneStart(image, out_channel);
  const int64_t in_stride = conv.input.pixel_stride();
  const int64_t out_stride = conv.output.pixel_stride();
  const auto [top, bottom] = OutputsInside(conv.down, tap_y);
  const auto [left, right] = OutputsInside(conv.across, tap_x);
  for (int64_t y = top; y < bottom; ++y) {
    for (int64_t x = left; x < right; ++x) {
      const int64_t in_pixel = conv.down.InputOf(y, tap_y) * conv.input.width + conv.across.InputOf(x, tap_x);
      visit(in_plane + in_pixel * in_stride, out_plane + (y * conv.output.width + x) * out_stride);
    }
  }
}

// Calls visit(image, offset in Filter) for all of both. Each group belongs to one thread.
template <typename Visitor>
void ForEachWeight(CpuContext& cpu, const Convolution& convolution, const Visitor& visit) {
  const ConvShape& conv = convolution.shape;
  const int64_t weights = convolution.filter.size() / conv.groups;
  if (weights == 0 || convolution.input.size() == 0) return;
  const int64_t grain = GrainForMultiplies(conv.output.count * conv.output.pixels() * weights);
  cpu.ParallelFor(conv.groups, grain, [&](const Part& part) {
    for (int64_t image = 0; image < conv.input.count; ++image) {
      for (int64_t weight = part.begin * weights; weight < part.end * weights; ++weight) visit(image, weight);
    }
  });
}

template <typename T>
T* Zeroed(Tensor& tensor) {
  std::fill_n(tensor.data<T>(), tensor.size(), T{0});
  return tensor.data<T>();
}

}  // namespace

template <typename T>
void ReferenceConvolver<T>::Forward(CpuContext& cpu, const Convolution& conv, Tensor& output) {
  const T* input = conv.input.data<T>();
  T* sums = Zeroed<T>(output);
  ForEachWeight(cpu, conv, [&](int64_t image, int64_t weight) {
    const T factor = conv.filter.data<T>()[weight];
    ForEachProduct(conv.shape, image, weight,
                   [=](int64_t in, int64_t out) { sums[out] += input[in] * factor; });
  });
}

template <typename T>
void ReferenceConvolver<T>::Backward(CpuContext& cpu, const Convolution& conv, const ConvGrads& grads) {
  const T* input = conv.input.data<T>();
  const T* output_grad = grads.of_output.data<T>();
  if (grads.of_input != nullptr) {
    T* grad = Zeroed<T>(*grads.of_input);
    ForEachWeight(cpu, conv, [&](int64_t image, int64_t weight) {
      const T factor = conv.filter.data<T>()[weight];
      ForEachProduct(conv.shape, image, weight,
                     [=](int64_t in, int64_t out) { grad[in] += output_grad[out] * factor; });
    });
  }
  if (grads.of_filter != nullptr) {
    T* grad = Zeroed<T>(*grads.of_filter);
    ForEachWeight(cpu, conv, [&](int64_t image, int64_t weight) {
      double sum = grad[weight];
      ForEachProduct(conv.shape, image, weight,
                     [&](int64_t in, int64_t out) { sum += input[in] * output_grad[out]; });
      grad[weight] = static_cast<T>(sum);
    });
  }
}

template struct ReferenceConvolver<float>;
template struct ReferenceConvolver<double>;

namespace {

using Kernels = ConvKernels<ReferenceConvolver>;

SCULL_REGISTER_TYPED_KERNEL(conv2d, Device::kCpu, Kernels::Conv, float, double);
SCULL_REGISTER_TYPED_KERNEL(conv2d_grad, Device::kCpu, Kernels::Grad, float, double);
SCULL_REGISTER_TYPED_KERNEL(conv2d_transpose_grad, Device::kCpu, Kernels::TransposeGrad, float, double);

}  // namespace
}  // namespace scull::cpu
