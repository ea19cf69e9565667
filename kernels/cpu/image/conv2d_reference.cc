#include "kernels/cpu/image/conv2d_reference.h"

#include "kernels/cpu/grain.h"
#include "operators/image/image_shapes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

using internal::ConvShape;

// The outputs [first, second) for which a tap reads the image, and not its padding.
std::pair<int64_t, int64_t> OutputsInside(const internal::Slide& slide, int64_t tap) {
  const auto first_reaching = [&](int64_t input) {
    return std::min(DivideRoundingUp(std::max<int64_t>(input - slide.InputOf(0, tap), 0), slide.stride),
                    slide.outputs);
  };
  return {first_reaching(0), first_reaching(slide.inputs)};
}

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
void ForEachWeight(const KernelContext& ctx, const ConvShape& conv, const Visitor& visit) {
  const int64_t weights = ctx.Input("Filter").size() / conv.groups;
  if (weights == 0 || ctx.Input("Input").size() == 0) return;
  const int64_t grain = GrainForMultiplies(conv.output.count * conv.output.pixels() * weights);
  ctx.cpu().ParallelFor(conv.groups, grain, [&](const Part& part) {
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
void ReferenceConv(KernelContext& ctx) {
  const ConvShape conv(ctx);
  const T* input = ctx.Input("Input").data<T>();
  const T* filter = ctx.Input("Filter").data<T>();
  T* output = Zeroed<T>(ctx.Output("Output"));
  ForEachWeight(ctx, conv, [&](int64_t image, int64_t weight) {
    const T factor = filter[weight];
    ForEachProduct(conv, image, weight, [=](int64_t in, int64_t out) { output[out] += input[in] * factor; });
  });
}

template <typename T>
void ReferenceConvGrad(KernelContext& ctx) {
  const ConvShape conv(ctx);
  const T* input = ctx.Input("Input").data<T>();
  const T* filter = ctx.Input("Filter").data<T>();
  const T* output_grad = ctx.Input("Output@GRAD").data<T>();
  if (Tensor* wanted = ctx.OptionalOutput("Input@GRAD")) {
    T* grad = Zeroed<T>(*wanted);
    ForEachWeight(ctx, conv, [&](int64_t image, int64_t weight) {
      const T factor = filter[weight];
      ForEachProduct(conv, image, weight,
                     [=](int64_t in, int64_t out) { grad[in] += output_grad[out] * factor; });
    });
  }
  if (Tensor* wanted = ctx.OptionalOutput("Filter@GRAD")) {
    T* grad = Zeroed<T>(*wanted);
    ForEachWeight(ctx, conv, [&](int64_t image, int64_t weight) {
      double sum = grad[weight];
      ForEachProduct(conv, image, weight,
                     [&](int64_t in, int64_t out) { sum += input[in] * output_grad[out]; });
      grad[weight] = static_cast<T>(sum);
    });
  }
}

template void ReferenceConv<float>(KernelContext&);
template void ReferenceConv<double>(KernelContext&);
template void ReferenceConvGrad<float>(KernelContext&);
template void ReferenceConvGrad<double>(KernelContext&);

SCULL_REGISTER_TYPED_KERNEL(conv2d, Device::kCpu, ReferenceConv, float, double);
SCULL_REGISTER_TYPED_KERNEL(conv2d_grad, Device::kCpu, ReferenceConvGrad, float, double);

}  // namespace scull::cpu
