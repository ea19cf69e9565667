#pragma once

#include "kernels/cpu/grain.h"
#include "scull/op_context.h"

// Elementwise loops over tensors of one shape, shared between threads.
namespace scull::cpu {

// Calls map(x, count, out) on stretches of the input X and the output Out.
template <typename T, typename Map>
void MapStretches(const KernelContext& ctx, const Map& map) {
  const Tensor& x = ctx.Input("X");
  const T* values = x.data<T>();
  T* out = ctx.Output("Out").data<T>();
  ctx.cpu().ParallelFor(x.size(), GrainForBytes(sizeof(T)), [&](const Part& part) {
    map(values + part.begin, part.end - part.begin, out + part.begin);
  });
}

// Out = function(X)
template <typename T, typename Function>
void MapElements(const KernelContext& ctx, const Function& function) {
  MapStretches<T>(ctx,
                  [&](const T* x, int64_t count, T* out) { std::transform(x, x + count, out, function); });
}

// X@GRAD = function(Out@GRAD, other)
template <typename T, typename Other, typename Function>
void MapGradient(const KernelContext& ctx, const Other* other, const Function& function) {
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  const T* grads = out_grad.data<T>();
  T* x_grad = ctx.Output("X@GRAD").data<T>();
  ctx.cpu().ParallelFor(out_grad.size(), GrainForBytes(sizeof(T)), [&](const Part& part) {
    std::transform(grads + part.begin, grads + part.end, other + part.begin, x_grad + part.begin, function);
  });
}

}  // namespace scull::cpu
