#include "kernels/cpu/strided_copy.h"
#include "kernels/cpu/tensor/picking.h"
#include "kernels/views.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void TakeDiagonals(KernelContext& ctx) {
  const Tensor& x = ctx.Input("Input");
  CopyFromView(ctx.cpu(), x, ViewDiagonals(ctx, x.shape(), ctx.Int("axis1"), ctx.Int("axis2")),
               ctx.Output("Out"));
}

void TakeDiagonalsGrad(KernelContext& ctx) {
  Tensor& x_grad = ctx.Output("Input@GRAD");
  CopyToView(ctx.cpu(), ctx.Input("Out@GRAD"), x_grad,
             ViewDiagonals(ctx, x_grad.shape(), ctx.Int("axis1"), ctx.Int("axis2")));
}

void DiagEmbed(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  CopyToView(ctx.cpu(), ctx.Input("Input"), out,
             ViewDiagonals(ctx, out.shape(), ctx.Int("dim1"), ctx.Int("dim2")));
}

// One of the two is a matrix, and the other its diagonal.
void CopyDiagonal(KernelContext& ctx, const Tensor& from, double padding, Tensor& to) {
  if (from.rank() == 2) return CopyFromView(ctx.cpu(), from, ViewDiagonals(ctx, from.shape()), to);
  const StridedView diagonal = ViewDiagonals(ctx, to.shape());
  FillTensor(ctx.cpu(), padding, to);
  CopyStrided(ctx.cpu(), from, diagonal.Packed(), to, diagonal);
}

void Diag(KernelContext& ctx) {
  CopyDiagonal(ctx, ctx.Input("X"), ctx.Float("padding_value"), ctx.Output("Out"));
}

void DiagGrad(KernelContext& ctx) { CopyDiagonal(ctx, ctx.Input("Out@GRAD"), 0, ctx.Output("X@GRAD")); }

void FillDiagonal(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  CopyTensor(ctx.cpu(), ctx.Input("X"), out);
  const FilledDiagonal diagonal(ctx, out.shape());
  const double value = ctx.Float("value");
  for (int64_t i = 0; i < diagonal.count; ++i) {
    if (const int64_t at = diagonal[i]; at >= 0)
      StoreNumber(value, out.dtype(), out.bytes() + at * SizeOf(out.dtype()));
  }
}

void FillDiagonalTensor(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  const StridedView diagonals = ViewDiagonals(ctx, out.shape(), ctx.Int("dim1"), ctx.Int("dim2"));
  CopyStrided(ctx.cpu(), StartFrom(ctx.cpu(), ctx.Input("X"), ctx.Input("Y"), out), diagonals.Packed(), out,
              diagonals);
}

SCULL_REGISTER_KERNEL(diagonal, Device::kCpu, TakeDiagonals);
SCULL_REGISTER_KERNEL(diagonal_grad, Device::kCpu, TakeDiagonalsGrad);
SCULL_REGISTER_KERNEL(diag_embed, Device::kCpu, DiagEmbed);
SCULL_REGISTER_KERNEL(diag_v2, Device::kCpu, Diag);
SCULL_REGISTER_KERNEL(diag_v2_grad, Device::kCpu, DiagGrad);
SCULL_REGISTER_KERNEL(fill_diagonal, Device::kCpu, FillDiagonal);
SCULL_REGISTER_KERNEL(fill_diagonal_tensor, Device::kCpu, FillDiagonalTensor).MayOverwrite("X");

}  // namespace
}  // namespace scull::cpu
