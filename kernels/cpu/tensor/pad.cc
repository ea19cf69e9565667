#include "kernels/cpu/math/complex_elements.h"
#include "kernels/cpu/picked_rows.h"
#include "kernels/cpu/strided_copy.h"
#include "operators/tensor/padding.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// Where X and Out hold the elements that both have.
struct Overlap {
  Overlap(const Padding& padding, const Shape& x, const Shape& out) : in_x(x), in_out(out) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      const int64_t cropped = std::max<int64_t>(-padding.before[axis], 0);
      const int64_t count = x[axis] - cropped + std::min<int64_t>(padding.after[axis], 0);
      in_x.Narrow(axis, cropped, std::max<int64_t>(count, 0));
      in_out.Narrow(axis, padding.before[axis] + cropped, std::max<int64_t>(count, 0));
    }
  }

  StridedView in_x;
  StridedView in_out;
};

// The pixel of X that each pixel of Out repeats.
PickedRows PickPixels(CpuContext& cpu, const Padding& padding, const Shape& x, const Shape& out) {
  const int first = padding.first_axis;
  const int last = padding.last_axis;
  const std::span pixels(cpu.Scratch<int64_t>(out.Count(first, last)), out.Count(first, last));
  if (!pixels.empty()) pixels[0] = 0;
  // Each axis widens the list in place, from its end.
  for (int axis = first; axis < last && !pixels.empty(); ++axis) {
    for (int64_t outer = out.Count(first, axis) - 1; outer >= 0; --outer) {
      const int64_t start = pixels[outer] * x[axis];
      for (int64_t i = 0; i < out[axis]; ++i)
        pixels[outer * out[axis] + i] = start + FoldIntoAxis(i - padding.before[axis], x[axis], padding.mode);
    }
  }
  return {{x.Count(0, first), x.Count(first, last), x.Count(last, x.rank())}, pixels};
}

void PadWith(KernelContext& ctx, const Padding& padding, Name value) {
  const Tensor& x = ctx.Input("X");
  Tensor& out = ctx.Output("Out");
  if (padding.mode != PadMode::kConstant)
    return TakeRows(ctx.cpu(), x, PickPixels(ctx.cpu(), padding, x.shape(), out.shape()), out);
  const Overlap overlap(padding, x.shape(), out.shape());
  FillRealOrComplex(ctx.cpu(), ctx.Float(value), out);
  CopyStrided(ctx.cpu(), x, overlap.in_x, out, overlap.in_out);
}

void Pad(KernelContext& ctx) { PadWith(ctx, ReadPadding(ctx, ctx.Input("X").rank()), "pad_value"); }
void Pad2d(KernelContext& ctx) { PadWith(ctx, ReadImagePadding(ctx, 4), "pad_value"); }
void Pad3d(KernelContext& ctx) { PadWith(ctx, ReadImagePadding(ctx, 5), "value"); }

void CopyOverlapBack(KernelContext& ctx, const Padding& padding) {
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  Tensor& x_grad = ctx.Output("X@GRAD");
  const Overlap overlap(padding, x_grad.shape(), out_grad.shape());
  CopyStrided(ctx.cpu(), out_grad, overlap.in_out, x_grad, overlap.in_x);
}

void PadGrad(KernelContext& ctx) { CopyOverlapBack(ctx, ReadPadding(ctx, ctx.Input("Out@GRAD").rank())); }

template <typename T>
void PadImageGrad(KernelContext& ctx) {
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  Tensor& x_grad = ctx.Output("X@GRAD");
  const Padding padding = ReadImagePadding(ctx, x_grad.rank());
  FillRealOrComplex(ctx.cpu(), 0, x_grad);
  if (padding.mode == PadMode::kConstant) return CopyOverlapBack(ctx, padding);
  AddToRows<T>(out_grad, PickPixels(ctx.cpu(), padding, x_grad.shape(), out_grad.shape()), x_grad);
}

SCULL_REGISTER_KERNEL(pad, Device::kCpu, Pad);
SCULL_REGISTER_KERNEL(pad_grad, Device::kCpu, PadGrad);
SCULL_REGISTER_KERNEL(pad2d, Device::kCpu, Pad2d);
SCULL_REGISTER_TYPED_KERNEL(pad2d_grad, Device::kCpu, PadImageGrad, float, double);
SCULL_REGISTER_KERNEL(pad3d, Device::kCpu, Pad3d);
SCULL_REGISTER_TYPED_KERNEL(pad3d_grad, Device::kCpu, PadImageGrad, float, double);

}  // namespace
}  // namespace scull::cpu
