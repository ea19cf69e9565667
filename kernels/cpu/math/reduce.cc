#include "kernels/cpu/broadcast_copy.h"
#include "kernels/cpu/cast_tensor.h"
#include "kernels/cpu/math/complex_elements.h"
#include "kernels/cpu/reduction.h"
#include "kernels/cpu/strided_copy.h"
#include "operators/math/reduced_shape.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// X, or a copy of it in scratch memory.
Tensor TermsAs(const KernelContext& ctx, DType dtype) {
  const Tensor& x = ctx.Input("X");
  if (x.dtype() == dtype) return x;
  Tensor terms = ScratchTensor(ctx.cpu(), dtype, x.shape());
  CastRealOrComplex(ctx.cpu(), x, terms);
  return terms;
}

template <typename T>
void SumAs(KernelContext& ctx) {
  SumToShape<T>(ctx.cpu(), TermsAs(ctx, DTypeOf<T>()), ReadReduction(ctx).kept, ctx.Output("Out"));
}

void SumAsSmallInteger(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  Tensor sums = Tensor::Wrap({DType::kInt32, out.shape()}, ctx.cpu().Scratch<int32_t>(out.size()));
  SumToShape<int32_t>(ctx.cpu(), TermsAs(ctx, DType::kInt32), ReadReduction(ctx).kept, sums);
  CastTensor(ctx.cpu(), sums, out);
}

// The real and the imaginary parts lie along a further axis.
template <typename T>
void SumComplex(KernelContext& ctx) {
  Tensor x = TermsAs(ctx, ctx.Output("Out").dtype());
  Tensor sums = PartsOf(ctx.Output("Out"));
  SumToShape<T>(ctx.cpu(), Tensor::Wrap({sums.dtype(), Shape(x.shape()).Append(2)}, x.bytes()),
                Shape(ReadReduction(ctx).kept).Append(2), sums);
}

void Sum(KernelContext& ctx) {
  switch (ctx.Output("Out").dtype()) {
    case DType::kFloat32: return SumAs<float>(ctx);
    case DType::kFloat64: return SumAs<double>(ctx);
    case DType::kComplex64: return SumComplex<float>(ctx);
    case DType::kComplex128: return SumComplex<double>(ctx);
    case DType::kInt32: return SumAs<int32_t>(ctx);
    case DType::kInt64: return SumAs<int64_t>(ctx);
    default: return SumAsSmallInteger(ctx);
  }
}

template <typename T>
void SumGrad(KernelContext& ctx) {
  BroadcastCopy(ctx.cpu(), CastTo<T>(ctx.cpu(), ctx.Input("Out@GRAD")).bytes(), ReadReduction(ctx).kept,
                ctx.Output("X@GRAD"));
}

template <typename T>
void Divide(const Tensor& sums, int64_t terms, T* means) {
  std::transform(sums.data<T>(), sums.data<T>() + sums.size(), means,
                 [divisor = static_cast<T>(terms)](T sum) { return sum / divisor; });
}

template <typename T>
void Mean(KernelContext& ctx) {
  const ReducedShape reduced = ReadReduction(ctx);
  Tensor& out = ctx.Output("Out");
  SumToShape<T>(ctx.cpu(), ctx.Input("X"), reduced.kept, out);
  Divide(out, reduced.terms, out.data<T>());
}

template <typename T>
void MeanOfComplex(KernelContext& ctx) {
  SumComplex<T>(ctx);
  Tensor parts = PartsOf(ctx.Output("Out"));
  Divide(parts, ReadReduction(ctx).terms, parts.data<T>());
}

template <typename T>
void MeanGrad(KernelContext& ctx) {
  const ReducedShape reduced = ReadReduction(ctx);
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  T* shares = ctx.cpu().Scratch<T>(out_grad.size());
  Divide(out_grad, reduced.terms, shares);
  BroadcastCopy(ctx.cpu(), reinterpret_cast<const std::byte*>(shares), reduced.kept, ctx.Output("X@GRAD"));
}

SCULL_REGISTER_KERNEL(reduce_sum, Device::kCpu, Sum);
SCULL_REGISTER_TYPED_KERNEL(reduce_sum_grad, Device::kCpu, SumGrad, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(reduce_mean, Device::kCpu, Mean, float, double);
SCULL_REGISTER_COMPLEX_KERNEL(reduce_mean, Device::kCpu, MeanOfComplex);
SCULL_REGISTER_TYPED_KERNEL(reduce_mean_grad, Device::kCpu, MeanGrad, float, double);

}  // namespace
}  // namespace scull::cpu
