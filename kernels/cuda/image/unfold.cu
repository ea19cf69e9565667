#include "kernels/cuda/image/image_index.h"
#include "kernels/cuda/launch.h"
#include "operators/image/patches.h"

namespace scull::cuda {
namespace {

using internal::Slide;

// The columns are [planes, taps down, taps across, outputs down, outputs across].
template <typename T>
void CutPatches(const KernelContext& ctx, const Tensor& images, const Tensor& columns) {
  const Slide down = internal::UnfoldedSlide(ctx, 0, images.shape()[2]);
  const Slide across = internal::UnfoldedSlide(ctx, 1, images.shape()[3]);
  const Divisor width(across.outputs);
  const Divisor height(down.outputs);
  const Divisor tap_columns(across.taps);
  const Divisor tap_rows(down.taps);
  const T* from = Elements<T>(images);
  Tabulate(StreamOf(ctx), columns.size(), Elements<T>(columns), [=] __device__(int64_t i) {
    const int64_t tap = i / width / height;
    const int64_t y = down.InputOf(i / width % height, tap / tap_columns % tap_rows);
    const int64_t x = across.InputOf(i % width, tap % tap_columns);
    const bool is_inside = y >= 0 && y < down.inputs && x >= 0 && x < across.inputs;
    return is_inside ? from[(tap / tap_columns / tap_rows * down.inputs + y) * across.inputs + x] : T{0};
  });
}

template <typename T>
void AddPatches(const KernelContext& ctx, const Tensor& columns, const Tensor& images) {
  const Slide down = internal::UnfoldedSlide(ctx, 0, images.shape()[2]);
  const Slide across = internal::UnfoldedSlide(ctx, 1, images.shape()[3]);
  const Divisor width(across.inputs);
  const Divisor height(down.inputs);
  const Divisor row_stride(down.stride);
  const Divisor column_stride(across.stride);
  const T* from = Elements<T>(columns);
  T* to = Elements<T>(images);
  ForEach(StreamOf(ctx), images.size(), [=] __device__(int64_t i) {
    T sum = 0;
    for (int64_t tap_row = 0; tap_row < down.taps; ++tap_row) {
      const int64_t row = ReaderOf(down, row_stride, i / width % height, tap_row);
      for (int64_t tap_column = 0; tap_column < across.taps && row >= 0; ++tap_column) {
        const int64_t column = ReaderOf(across, column_stride, i % width, tap_column);
        const int64_t tap = (i / width / height * down.taps + tap_row) * across.taps + tap_column;
        if (column >= 0) sum += from[(tap * down.outputs + row) * across.outputs + column];
      }
    }
    to[i] = sum;
  });
}

template <bool kCuts, bool kIsGradient>
struct Patching {
  template <typename T>
  static void Run(KernelContext& ctx) {
    (kCuts ? CutPatches<T> : AddPatches<T>)(ctx, ctx.Input(kIsGradient ? Name("Y@GRAD") : Name("X")),
                                            ctx.Output(kIsGradient ? Name("X@GRAD") : Name("Y")));
  }
};

using Unfold = Patching<true, false>;
using UnfoldGrad = Patching<false, true>;
using Fold = Patching<false, false>;
using FoldGrad = Patching<true, true>;

SCULL_REGISTER_TYPED_KERNEL(fold, Device::kCuda, Fold::Run, float, double);
SCULL_REGISTER_TYPED_KERNEL(fold_grad, Device::kCuda, FoldGrad::Run, float, double);
SCULL_REGISTER_TYPED_KERNEL(unfold, Device::kCuda, Unfold::Run, float, double);
SCULL_REGISTER_TYPED_KERNEL(unfold_grad, Device::kCuda, UnfoldGrad::Run, float, double);

}  // namespace
}  // namespace scull::cuda
