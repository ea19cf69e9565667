#pragma once

#include "kernels/cuda/launch.h"

// Elementwise kernels over tensors of one shape.
namespace scull::cuda {

// Out = function(X)
template <typename T, typename Function>
void MapElements(const KernelContext& ctx, const Function& function) {
  const T* x = In<T>(ctx, "X");
  T* out = Out<T>(ctx, "Out");
  ForEach(StreamOf(ctx), ctx.Input("X").size(), [=] __device__(int64_t i) { out[i] = function(x[i]); });
}

// X@GRAD = function(Out@GRAD, other)
template <typename T, typename Other, typename Function>
void MapGradient(const KernelContext& ctx, const Other* other, const Function& function) {
  const T* out_grad = In<T>(ctx, "Out@GRAD");
  T* x_grad = Out<T>(ctx, "X@GRAD");
  ForEach(StreamOf(ctx), ctx.Input("Out@GRAD").size(),
          [=] __device__(int64_t i) { x_grad[i] = function(out_grad[i], other[i]); });
}

}  // namespace scull::cuda
