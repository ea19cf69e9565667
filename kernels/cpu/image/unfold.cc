#include "kernels/cpu/grain.h"
#include "operators/image/patches.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

using internal::Slide;

// The outputs [first, second) for which a tap lies inside the image.
std::pair<int64_t, int64_t> Inside(const Slide& slide, int64_t tap) {
  const auto first_from = [&](int64_t input) {
    return std::clamp<int64_t>(DivideRoundingUp(input - slide.InputOf(0, tap), slide.stride), 0,
                               slide.outputs);
  };
  return {first_from(0), first_from(slide.inputs)};
}

// Zeroes `to`, and calls visit(offset in the images, offset in the columns) for each pair that belongs
// together.
template <typename T, typename Visitor>
void ForEachPair(const KernelContext& ctx, const Shape& images, Tensor& to, const Visitor& visit) {
  const Slide down = internal::UnfoldedSlide(ctx, 0, images[2]);
  const Slide across = internal::UnfoldedSlide(ctx, 1, images[3]);
  const int64_t taps = down.taps * across.taps;
  const int64_t plane_size = to.size() / images.Count(0, 2);
  ctx.cpu().ParallelFor(images.Count(0, 2), GrainForBytes(plane_size * sizeof(T)), [&](const Part& part) {
    for (int64_t plane = part.begin; plane < part.end; ++plane) {
      std::fill_n(to.data<T>() + plane * plane_size, plane_size, T{0});
      for (int64_t tap = 0; tap < taps; ++tap) {
        const auto [top, bottom] = Inside(down, tap / across.taps);
        const auto [left, right] = Inside(across, tap % across.taps);
        for (int64_t row = top; row < bottom; ++row) {
          const int64_t pixel = (plane * down.inputs + down.InputOf(row, tap / across.taps)) * across.inputs +
                                across.InputOf(0, tap % across.taps);
          const int64_t patch = ((plane * taps + tap) * down.outputs + row) * across.outputs;
          for (int64_t column = left; column < right; ++column)
            visit(pixel + column * across.stride, patch + column);
        }
      }
    }
  });
}

template <typename T>
void CutPatches(const KernelContext& ctx, const Tensor& images, Tensor& columns) {
  ForEachPair<T>(ctx, images.shape(), columns,
                 [from = images.data<T>(), to = columns.data<T>()](int64_t pixel, int64_t entry) {
                   to[entry] = from[pixel];
                 });
}

template <typename T>
void AddPatches(const KernelContext& ctx, const Tensor& columns, Tensor& images) {
  ForEachPair<T>(ctx, images.shape(), images,
                 [from = columns.data<T>(), to = images.data<T>()](int64_t pixel, int64_t entry) {
                   to[pixel] += from[entry];
                 });
}

template <typename T>
void Unfold(KernelContext& ctx) {
  CutPatches<T>(ctx, ctx.Input("X"), ctx.Output("Y"));
}

template <typename T>
void UnfoldGrad(KernelContext& ctx) {
  AddPatches<T>(ctx, ctx.Input("Y@GRAD"), ctx.Output("X@GRAD"));
}

template <typename T>
void Fold(KernelContext& ctx) {
  AddPatches<T>(ctx, ctx.Input("X"), ctx.Output("Y"));
}

template <typename T>
void FoldGrad(KernelContext& ctx) {
  CutPatches<T>(ctx, ctx.Input("Y@GRAD"), ctx.Output("X@GRAD"));
}

SCULL_REGISTER_TYPED_KERNEL(unfold, Device::kCpu, Unfold, float, double);
SCULL_REGISTER_TYPED_KERNEL(unfold_grad, Device::kCpu, UnfoldGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(fold, Device::kCpu, Fold, float, double);
SCULL_REGISTER_TYPED_KERNEL(fold_grad, Device::kCpu, FoldGrad, float, double);

}  // namespace
}  // namespace scull::cpu
