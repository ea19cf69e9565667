#include "kernels/cuda/broadcast.h"
#include "kernels/cuda/reduction.h"
#include "operators/math/reduced_shape.h"

namespace scull::cuda {
namespace {

template <typename T>
void Mean(KernelContext& ctx) {
  const ReducedShape reduced = ReadReduction(ctx);
  const auto terms = static_cast<T>(reduced.terms);
  T* out = Out<T>(ctx, "Out");
  SumToShape(StreamOf(ctx), In<T>(ctx, "X"), ctx.Input("X").shape(), reduced.kept, out);
  ForEach(StreamOf(ctx), reduced.kept.Count(), [=] __device__(int64_t i) { out[i] /= terms; });
}

template <typename T>
void MeanGrad(KernelContext& ctx) {
  const ReducedShape reduced = ReadReduction(ctx);
  const auto terms = static_cast<T>(reduced.terms);
  const BroadcastIndex mean_of(ctx.Input("X").shape(), reduced.kept);
  const T* out_grad = In<T>(ctx, "Out@GRAD");
  Tabulate(StreamOf(ctx), ctx.Input("X").size(), Out<T>(ctx, "X@GRAD"),
           [=] __device__(int64_t i) { return out_grad[mean_of(i)] / terms; });
}

template <typename T>
void SquaredL2Norm(KernelContext& ctx) {
  const T* x = In<T>(ctx, "X");
  ReduceRows<Sum<T>>(
      StreamOf(ctx), 1, ctx.Input("X").size(), [=] __device__(int64_t i) { return x[i] * x[i]; },
      Out<T>(ctx, "Out"));
}

SCULL_REGISTER_TYPED_KERNEL(reduce_mean, Device::kCuda, Mean, float, double);
SCULL_REGISTER_TYPED_KERNEL(reduce_mean_grad, Device::kCuda, MeanGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(squared_l2_norm, Device::kCuda, SquaredL2Norm, float, double);

}  // namespace
}  // namespace scull::cuda
