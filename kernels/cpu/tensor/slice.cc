#include "kernels/cpu/reduction.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/cpu/tensor/picking.h"
#include "kernels/views.h"
#include "operators/tensor/slicing.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <SlicingReader kRead>
void ReferenceSlice(KernelContext& ctx) {
  const Tensor& x = ctx.Input("Input");
  ReferenceCopyFromView(x, ViewOf(kRead(ctx), x.shape()), ctx.Output("Out"));
}

template <SlicingReader kRead>
void Slice(KernelContext& ctx) {
  const Tensor& x = ctx.Input("Input");
  CopyFromView(ctx.cpu(), x, ViewOf(kRead(ctx), x.shape()), ctx.Output("Out"));
}

template <SlicingReader kRead>
void SliceGrad(KernelContext& ctx) {
  Tensor& x_grad = ctx.Output("Input@GRAD");
  CopyToView(ctx.cpu(), ctx.Input("Out@GRAD"), x_grad, ViewOf(kRead(ctx), x_grad.shape()));
}

// `out` becomes x, with the value in this part.
void Assign(CpuContext& cpu, const AssignedPart& part, const Tensor& x, const Tensor& value, Tensor& out) {
  CopyStrided(cpu, StartFrom(cpu, x, value, out), part.Broadcast(value.shape()), out, part.view);
}

void SetValue(KernelContext& ctx) {
  const Tensor& x = ctx.Input("Input");
  const AssignedPart part(ctx, x.shape());
  if (const Tensor* value = ctx.OptionalInput("ValueTensor"))
    return Assign(ctx.cpu(), part, x, *value, ctx.Output("Out"));
  Tensor listed = ScratchTensor(ctx.cpu(), x.dtype(), Shape(ctx.Ints("shape")));
  ReadAssignedValues(ctx).Store(x.dtype(), listed.bytes());
  Assign(ctx.cpu(), part, x, listed, ctx.Output("Out"));
}

template <typename T>
void SetValueGrad(KernelContext& ctx) {
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  const AssignedPart part(ctx, out_grad.shape());
  if (Tensor* x_grad = ctx.OptionalOutput("Input@GRAD")) {
    T zero = 0;
    Assign(ctx.cpu(), part, out_grad, Tensor::Wrap({out_grad.dtype()}, &zero), *x_grad);
  }
  if (Tensor* value_grad = ctx.OptionalOutput("ValueTensor@GRAD")) {
    Tensor terms = ScratchTensor(ctx.cpu(), out_grad.dtype(), part.shape);
    CopyFromView(ctx.cpu(), out_grad, part.view, terms);
    SumToShape<T>(ctx.cpu(), terms, AlignValue(value_grad->shape(), terms.rank()), *value_grad);
  }
}

SCULL_REGISTER_KERNEL(slice, Device::kCpu, Slice<Slicing::OfSlice>);
SCULL_REGISTER_KERNEL(slice_grad, Device::kCpu, SliceGrad<Slicing::OfSlice>);
SCULL_REGISTER_KERNEL(strided_slice, Device::kCpu, ReferenceSlice<Slicing::OfStridedSlice>);
SCULL_REGISTER_KERNEL(strided_slice, Device::kCpu, Slice<Slicing::OfStridedSlice>).Priority(kTuned);
SCULL_REGISTER_KERNEL(strided_slice_grad, Device::kCpu, SliceGrad<Slicing::OfStridedSlice>);
SCULL_REGISTER_KERNEL(set_value, Device::kCpu, SetValue).MayOverwrite("Input");
SCULL_REGISTER_TYPED_KERNEL(set_value_grad, Device::kCpu, SetValueGrad, float, double);

}  // namespace
}  // namespace scull::cpu
