#pragma once

#include "kernels/cpu/strided_copy.h"
#include "kernels/views.h"
#include "scull/op_context.h"

// The kernels of ops that put the elements of X into another order.
namespace scull::cpu {

template <Reordering kOrder>
void ReferenceReorder(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  ReferenceCopyFromView(x, kOrder(ctx, x.shape()), ctx.Output("Out"));
}

template <Reordering kOrder>
void Reorder(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  CopyFromView(ctx.cpu(), x, kOrder(ctx, x.shape()), ctx.Output("Out"));
}

template <Reordering kOrder>
void ReorderBack(KernelContext& ctx) {
  Tensor& x_grad = ctx.Output("X@GRAD");
  CopyToView(ctx.cpu(), ctx.Input("Out@GRAD"), x_grad, kOrder(ctx, x_grad.shape()));
}

}  // namespace scull::cpu
