#include "kernels/cpu/grain.h"
#include "kernels/cpu/math/complex_elements.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/wrapping.h"
#include "operators/signal/framing.h"

// frame and overlap_add, each of which is the other's gradient.
namespace scull::cpu {
namespace {

void Cut(CpuContext& cpu, const Framing& framing, const Tensor& signal, Tensor& frames) {
  const int64_t others = framing.others.Count();
  StridedView view;
  if (framing.time_is_first) {
    view.Append({framing.count, framing.count > 1 ? framing.hop * others : 0})
        .Append({framing.length * others, 1});
  } else {
    view.Append({others, framing.samples}).Append({framing.length, 1}).Append({framing.count, framing.hop});
  }
  CopyFromView(cpu, signal, view, frames);
}

template <typename T>
void AddUp(CpuContext& cpu, const Framing& framing, const Tensor& frames, Tensor& signal) {
  const int64_t outer = framing.time_is_first ? 1 : framing.others.Count();
  const int64_t inner = signal.size() / (outer * framing.samples);
  const int64_t frame_stride = framing.time_is_first ? framing.length : 1;
  const int64_t sample_stride = framing.time_is_first ? 1 : framing.count;
  const T* terms = frames.data<T>();
  T* sums = signal.data<T>();
  const int64_t terms_each = inner * DivideRoundingUp(framing.length, framing.hop);
  cpu.ParallelFor(outer * framing.samples, GrainForBytes(terms_each * sizeof(T)), [&](const Part& part) {
    std::fill(sums + part.begin * inner, sums + part.end * inner, T{0});
    for (int64_t at = part.begin; at < part.end; ++at) {
      const int64_t time = at % framing.samples;
      const int64_t start = at / framing.samples * framing.length * framing.count;
      for (int64_t frame = std::min(time / framing.hop, framing.count - 1);
           frame >= 0 && time - frame * framing.hop < framing.length; --frame) {
        const T* term =
            terms + (start + frame * frame_stride + (time - frame * framing.hop) * sample_stride) * inner;
        for (int64_t i = 0; i < inner; ++i) sums[at * inner + i] = WrappingAdd(sums[at * inner + i], term[i]);
      }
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
SCULL_REGISTER_COMPLEX_KERNEL(overlap_add, OverlapAddParts);
SCULL_REGISTER_KERNEL(overlap_add_grad, Device::kCpu, OverlapAddGrad);

}  // namespace
}  // namespace scull::cpu
