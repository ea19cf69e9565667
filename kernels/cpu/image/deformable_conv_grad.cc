#include <cmath>

#include "kernels/cpu/fill_tensor.h"
#include "kernels/cpu/optional_data.h"
#include "kernels/cpu/product/product.h"
#include "operators/image/patches.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
class DeformableGrad {
 public:
  explicit DeformableGrad(const KernelContext& ctx)
      : down_(internal::DeformableSlide(ctx, 0)),
        across_(internal::DeformableSlide(ctx, 1)),
        channels_(ctx.Input("Input").shape()[1]),
        fields_(ctx.Int("deformable_groups")),
        input_(ctx.Input("Input").data<T>()),
        offsets_(ctx.Input("Offset").data<T>()),
        mask_(DataOrNull<T>(ctx.OptionalInput("Mask"))),
        input_grad_(DataOrNull<T>(ctx.OptionalOutput("Input@GRAD"))),
        offset_grad_(DataOrNull<T>(ctx.OptionalOutput("Offset@GRAD"))),
        mask_grad_(DataOrNull<T>(ctx.OptionalOutput("Mask@GRAD"))) {}

  // Passes on the gradient of one sample, and returns the sample.
  T Exchange(int64_t image, int64_t channel, int64_t tap, int64_t output, T grad) const {
    const int64_t outputs = down_.outputs * across_.outputs;
    const int64_t field =
        (image * fields_ + channel / (channels_ / fields_)) * down_.taps * across_.taps + tap;
    const int64_t offset = 2 * field * outputs + output;
    const T y =
        static_cast<T>(down_.InputOf(output / across_.outputs, tap / across_.taps)) + offsets_[offset];
    const T x = static_cast<T>(across_.InputOf(output % across_.outputs, tap % across_.taps)) +
                offsets_[offset + outputs];
    const bool is_near =
        y > -1 && x > -1 && y < static_cast<T>(down_.inputs) && x < static_cast<T>(across_.inputs);
    if (!is_near) return 0;
    const T factor = mask_ != nullptr ? mask_[field * outputs + output] : 1;
    T sample = 0;
    for (int corner = 0; corner < 4; ++corner) {
      const T row = std::floor(y) + (corner < 2 ? T{0} : T{1});
      const T column = std::floor(x) + (corner % 2 == 0 ? T{0} : T{1});
      if (row < 0 || column < 0 || row >= static_cast<T>(down_.inputs) ||
          column >= static_cast<T>(across_.inputs))
        continue;
      const int64_t pixel =
          ((image * channels_ + channel) * down_.inputs + static_cast<int64_t>(row)) * across_.inputs +
          static_cast<int64_t>(column);
      const T vertical = 1 - std::abs(y - row);
      const T horizontal = 1 - std::abs(x - column);
      sample += vertical * horizontal * input_[pixel];
      if (input_grad_ != nullptr) input_grad_[pixel] += grad * factor * vertical * horizontal;
      if (offset_grad_ == nullptr) continue;
      const T pull = grad * factor * input_[pixel];
      offset_grad_[offset] += (corner < 2 ? -pull : pull) * horizontal;
      offset_grad_[offset + outputs] += (corner % 2 == 0 ? -pull : pull) * vertical;
    }
    if (mask_grad_ != nullptr) mask_grad_[field * outputs + output] += grad * sample;
    return sample * factor;
  }

 private:
  internal::Slide down_;
  internal::Slide across_;
  int64_t channels_;
  int64_t fields_;  // The deformable groups.
  const T* input_;
  const T* offsets_;
  const T* mask_;
  T* input_grad_;
  T* offset_grad_;
  T* mask_grad_;
};

// For some pixels at a time, a product gives the gradient of their patches. The patches then take its place,
// for the product that gives the filter's.
template <typename T>
void DeformableConvGrad(KernelContext& ctx) {
  constexpr int64_t kTilePixels = 192;
  CpuContext& cpu = ctx.cpu();
  for (const Name slot : {Name("Input@GRAD"), Name("Offset@GRAD"), Name("Filter@GRAD"), Name("Mask@GRAD")}) {
    if (Tensor* grad = ctx.OptionalOutput(slot)) FillTensor(cpu, 0, *grad);
  }
  const Tensor& output_grad = ctx.Input("Output@GRAD");
  if (ctx.Input("Input").size() == 0 || output_grad.size() == 0) return;
  const Shape& filter = ctx.Input("Filter").shape();
  const int64_t groups = ctx.Int("groups");
  const int64_t taps = filter.Count(2, 4);
  const int64_t pixels = output_grad.shape().Count(2, 4);
  const MatrixView<T> weights{ctx.Input("Filter").data<T>(), filter[0] / groups, filter[1] * taps};
  const DeformableGrad<T> samples(ctx);
  T* filter_grad = DataOrNull<T>(ctx.OptionalOutput("Filter@GRAD"));
  T* patches = cpu.Scratch<T>(weights.columns * kTilePixels);
  for (int64_t block = 0; block < output_grad.shape()[0] * groups; ++block) {
    const int64_t group = block % groups;
    for (int64_t first = 0; first < pixels; first += kTilePixels) {
      const int64_t count = std::min(kTilePixels, pixels - first);
      const MatrixView<T> arriving{output_grad.data<T>() + block * weights.rows * pixels + first,
                                   weights.rows, count, pixels};
      MultiplyTransposed(cpu, DenseRows<T>(weights.Next(group)), arriving, patches, Write::kOverwrite);
      for (int64_t row = 0; row < weights.columns; ++row) {
        for (int64_t i = 0; i < count; ++i) {
          T& entry = patches[row * count + i];
          entry =
              samples.Exchange(block / groups, group * filter[1] + row / taps, row % taps, first + i, entry);
        }
      }
      if (filter_grad == nullptr) continue;
      Multiply<T>(cpu, arriving, MatrixView<T>{patches, weights.columns, count}.Transposed(), nullptr,
                  filter_grad + group * weights.size(), Write::kAccumulate);
    }
  }
}

SCULL_REGISTER_TYPED_KERNEL(deformable_conv_grad, Device::kCpu, DeformableConvGrad, float, double);

}  // namespace
}  // namespace scull::cpu
