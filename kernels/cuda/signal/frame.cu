#include "kernels/complex_kernels.h"
#include "kernels/cuda/strided_copy.h"
#include "kernels/cuda/tensors.h"
#include "kernels/frames.h"
#include "kernels/wrapping.h"

namespace scull::cuda {
namespace {

void Cut(const KernelContext& ctx, const Framing& framing, const Tensor& signal, const Tensor& frames) {
  const StridedView view = ViewOfFrames(framing);
  CopyStrided(StreamOf(ctx), signal, view, frames, view.Packed());
}

template <typename T>
void AddUp(const KernelContext& ctx, const Framing& framing, const Tensor& frames, const Tensor& signal) {
  const Overlaps overlaps(framing, signal);
  const Divisor inner(overlaps.inner);
  const Divisor samples(framing.samples);
  const T* terms = Elements<T>(frames);
  T* sums = Elements<T>(signal);
  ForEach(StreamOf(ctx), signal.size(), [=] __device__(int64_t i) {
    T sum = 0;
    overlaps.ForEachTerm(i / inner / samples, i / inner % samples,
                         [&](int64_t term) { sum = WrappingAdd(sum, terms[term + i % inner]); });
    sums[i] = sum;
  });
}

void Frame(KernelContext& ctx) { Cut(ctx, ReadFrame(ctx), ctx.Input("X"), ctx.Output("Out")); }
void OverlapAddGrad(KernelContext& ctx) {
  Cut(ctx, ReadOverlapAdd(ctx), ctx.Input("Out@GRAD"), ctx.Output("X@GRAD"));
}

template <typename T>
void FrameGrad(KernelContext& ctx) {
  AddUp<T>(ctx, ReadFrame(ctx), ctx.Input("Out@GRAD"), ctx.Output("X@GRAD"));
}

template <typename T>
void OverlapAdd(KernelContext& ctx) {
  AddUp<T>(ctx, ReadOverlapAdd(ctx), ctx.Input("X"), ctx.Output("Out"));
}

template <typename T>
void OverlapAddParts(KernelContext& ctx) {
  AddUp<T>(ctx, ReadOverlapAdd(ctx), PartsOf(ctx.Input("X")), PartsOf(ctx.Output("Out")));
}

SCULL_REGISTER_KERNEL(frame, Device::kCuda, Frame);
SCULL_REGISTER_TYPED_KERNEL(frame_grad, Device::kCuda, FrameGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(overlap_add, Device::kCuda, OverlapAdd, float, double, int32_t, int64_t);
SCULL_REGISTER_COMPLEX_KERNEL(overlap_add, Device::kCuda, OverlapAddParts);
SCULL_REGISTER_KERNEL(overlap_add_grad, Device::kCuda, OverlapAddGrad);

}  // namespace
}  // namespace scull::cuda
