#include "kernels/correlated_patches.h"
#include "kernels/cuda/launch.h"

namespace scull::cuda {
namespace {

template <typename T>
void Correlation(KernelContext& ctx) {
  const Shape& images = ctx.Input("Input1").shape();
  const Shape& shape = ctx.Output("Output").shape();
  const CorrelatedPatches patches(ctx);
  const T terms = patches.CountTerms<T>(images[1]);
  const int64_t height = images[2];
  const int64_t width = images[3];
  const int64_t image_size = images.Count(1, 4);
  const Divisor shifts(shape[1]);
  const Divisor rows(shape[2]);
  const Divisor columns(shape[3]);
  const T* first = In<T>(ctx, "Input1");
  const T* second = In<T>(ctx, "Input2");
  T* out = Out<T>(ctx, "Output");
  ForEach(StreamOf(ctx), shape.Count(), [=] __device__(int64_t i) {
    const int64_t start = i / columns / rows / shifts * image_size;
    const auto [down, right] = patches.ShiftOf(i / columns / rows % shifts);
    const auto [top, bottom] = patches.Along(i / columns % rows, height);
    const auto [left, end] = patches.Along(i % columns, width);
    T sum = 0;
    for (int64_t y = std::max(top, -down); y < std::min(bottom, height - down); ++y) {
      for (int64_t x = std::max(left, -right); x < std::min(end, width - right); ++x) {
        for (int64_t at = start + y * width + x; at < start + image_size; at += height * width)
          sum += first[at] * second[at + down * width + right];
      }
    }
    out[i] = sum / terms;
  });
}

SCULL_REGISTER_TYPED_KERNEL(correlation, Device::kCuda, Correlation, float, double);

}  // namespace
}  // namespace scull::cuda
