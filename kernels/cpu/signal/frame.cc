#include "kernels/cpu/grain.h"
#include "kernels/cpu/math/complex_elements.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/frames.h"
#include "kernels/wrapping.h"

// frame and overlap_add, each of which is the other's gradient.
namespace scull::cpu {
namespace {

void Cut(CpuContext& cpu, const Framing& framing, const Tensor& signal, Tensor& frames) {
  CopyFromView(cpu, signal, ViewOfFrames(framing), frames);
}

template <typename T>
void AddUp(CpuContext& cpu, const Framing& framing, const Tensor& frames, Tensor& signal) {
  const Overlaps overlaps(framing, signal);
  const int64_t inner = overlaps.inner;
  const T* terms = frames.data<T>();
  T* sums = signal.data<T>();
  const int64_t terms_each = inner * DivideRoundingUp(framing.length, framing.hop);
  cpu.ParallelFor(overlaps.outer * framing.samples, GrainForBytes(terms_each * sizeof(T)),
                  [&](const Part& part) {
                    std::fill(sums + part.begin * inner, sums + part.end * inner, T{0});
                    for (int64_t at = part.begin; at < part.end; ++at) {
                      overlaps.ForEachTerm(at / framing.samples, at % framing.samples, [&](int64_t term) {
                        for (int64_t i = 0; i < inner; ++i)
                          sums[at * inner + i] = WrappingAdd(sums[at * inner + i], terms[term + i]);
                      });
                    }
                  });
}

void Frame(KernelContext& ctx) { Cut(ctx.cpu(), ReadFrame(ctx), ctx.Input("X"), ctx.Output("Out")); }

template <typename T>
void FrameGrad(KernelContext& ctx) {
  AddUp<T>(ctx.cpu(), ReadFrame(ctx), ctx.Input("Out@GRAD"), ctx.Output("X@GRAD"));
}

template <typename T>
void OverlapAdd(KernelContext& ctx) {
  AddUp<T>(ctx.cpu(), ReadOverlapAdd(ctx), ctx.Input("X"), ctx.Output("Out"));
}

template <typename T>
void OverlapAddParts(KernelContext& ctx) {
  Tensor parts = PartsOf(ctx.Output("Out"));
  AddUp<T>(ctx.cpu(), ReadOverlapAdd(ctx), PartsOf(ctx.Input("X")), parts);
}

void OverlapAddGrad(KernelContext& ctx) {
  Cut(ctx.cpu(), ReadOverlapAdd(ctx), ctx.Input("Out@GRAD"), ctx.Output("X@GRAD"));
}

SCULL_REGISTER_KERNEL(frame, Device::kCpu, Frame);
SCULL_REGISTER_TYPED_KERNEL(frame_grad, Device::kCpu, FrameGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(overlap_add, Device::kCpu, OverlapAdd, float, double, int32_t, int64_t);
SCULL_REGISTER_COMPLEX_KERNEL(overlap_add, Device::kCpu, OverlapAddParts);
SCULL_REGISTER_KERNEL(overlap_add_grad, Device::kCpu, OverlapAddGrad);

}  // namespace
}  // namespace scull::cpu
