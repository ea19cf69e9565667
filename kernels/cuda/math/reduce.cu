#include "kernels/complex_kernels.h"
#include "kernels/cuda/broadcast.h"
#include "kernels/cuda/casting.h"
#include "kernels/cuda/reduction.h"
#include "kernels/lane_index.h"
#include "operators/math/reduced_shape.h"

namespace scull::cuda {
namespace {

template <typename T>
void DivideByTerms(const KernelContext& ctx, const Tensor& sums) {
  const auto terms = static_cast<T>(ReadReduction(ctx).terms);
  T* out = Elements<T>(sums);
  ForEach(StreamOf(ctx), sums.size(), [=] __device__(int64_t i) { out[i] /= terms; });
}

template <typename T>
void Mean(KernelContext& ctx) {
  SumToShape(StreamOf(ctx), In<T>(ctx, "X"), ctx.Input("X").shape(), ReadReduction(ctx).kept,
             Out<T>(ctx, "Out"));
  DivideByTerms<T>(ctx, ctx.Output("Out"));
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

template <typename T>
void SumAs(const KernelContext& ctx) {
  const Tensor& out = ctx.Output("Out");
  T* sums = out.dtype() == DTypeOf<T>() ? Elements<T>(out) : StreamOf(ctx).Scratch<T>(out.size());
  SumToShape(StreamOf(ctx), ElementsAs<T>(StreamOf(ctx), ctx.Input("X")), ctx.Input("X").shape(),
             ReadReduction(ctx).kept, sums);
  if (out.dtype() != DTypeOf<T>()) CastInto(StreamOf(ctx), sums, out);
}

// The real and the imaginary parts lie along a further axis.
template <typename T>
void SumComplex(const KernelContext& ctx) {
  const Tensor& out = ctx.Output("Out");
  Tensor x = ctx.Input("X");
  if (x.dtype() != out.dtype()) {
    x = ScratchTensor(StreamOf(ctx), out.dtype(), x.shape());
    Cast(StreamOf(ctx), ctx.Input("X"), x.dtype(), x.bytes());
  }
  SumToShape(StreamOf(ctx), Elements<T>(PartsOf(x)), Shape(x.shape()).Append(2),
             ReadReduction(ctx).kept.Append(2), Elements<T>(PartsOf(out)));
}

template <typename T>
void MeanOfComplex(KernelContext& ctx) {
  SumComplex<T>(ctx);
  DivideByTerms<T>(ctx, PartsOf(ctx.Output("Out")));
}

template <typename T>
void ReduceSum(KernelContext& ctx) {
  switch (ctx.Output("Out").dtype()) {
    case DType::kFloat32: return SumAs<float>(ctx);
    case DType::kFloat64: return SumAs<double>(ctx);
    case DType::kComplex64: return SumComplex<float>(ctx);
    case DType::kComplex128: return SumComplex<double>(ctx);
    case DType::kInt64: return SumAs<int64_t>(ctx);
    default: return SumAs<int32_t>(ctx);
  }
}

template <typename T>
void SumGrad(KernelContext& ctx) {
  const BroadcastIndex sum_of(ctx.Input("X").shape(), ReadReduction(ctx).kept);
  const T* out_grad = ElementsAs<T>(StreamOf(ctx), ctx.Input("Out@GRAD"));
  Tabulate(StreamOf(ctx), ctx.Input("X").size(), Out<T>(ctx, "X@GRAD"),
           [=] __device__(int64_t i) { return out_grad[sum_of(i)]; });
}

template <bool kLargest>
struct Extremes {
  template <typename T>
  static void Values(KernelContext& ctx) {
    ReduceToShape<Extreme<T, kLargest>>(StreamOf(ctx), Load<T>{In<T>(ctx, "X")}, ctx.Input("X").shape(),
                                        ReadReduction(ctx).kept, Out<T>(ctx, "Out"));
  }

  // The first of each lane. NaN is passed over.
  template <typename T>
  static void Positions(KernelContext& ctx) {
    const AxisSplit split = ctx.Bool("flatten") ? AxisSplit{1, ctx.Input("X").size(), 1}
                                                : SplitAt(ctx.Input("X").shape(), ctx.Int("axis"));
    const LaneIndex lanes(split);
    const T* x = In<T>(ctx, "X");
    void* out = Out<std::byte>(ctx, "Out");
    const bool is_wide = ctx.Output("Out").dtype() == DType::kInt64;
    ForEachTeam(
        StreamOf(ctx), split.lanes(), ThreadsForLane(split), [=] __device__(const Team& team, int64_t lane) {
          const auto at = [&, start = lanes.Start(lane)](int64_t i) { return x[start + i * split.inner]; };
          const T best = team.Reduce<Extreme<T, kLargest>>(split.length, [&](int64_t i) {
            const T value = at(i);
            return IsNan(value) ? Extreme<T, kLargest>::Neutral() : value;
          });
          const int64_t first = team.Reduce<Extreme<int64_t, false>>(split.length, [&](int64_t i) {
            return at(i) == best ? i : split.length;
          }) % split.length;
          team.Once([&] {
            if (is_wide) static_cast<int64_t*>(out)[lane] = first;
            if (!is_wide) static_cast<int32_t*>(out)[lane] = static_cast<int32_t>(first);
          });
        });
  }

  // Any of the truths is their largest, and all is their least.
  template <typename T>
  static void Truths(KernelContext& ctx) {
    const auto* x = reinterpret_cast<const uint8_t*>(ElementsAs<bool>(StreamOf(ctx), ctx.Input("X")));
    const ReducedShape reduced = ReadReduction(ctx);
    auto* folded = StreamOf(ctx).Scratch<int32_t>(reduced.kept.Count());
    ReduceToShape<Extreme<int32_t, kLargest>>(
        StreamOf(ctx), [=] __device__(int64_t i) { return int32_t{x[i]}; }, ctx.Input("X").shape(),
        reduced.kept, folded);
    Tabulate(StreamOf(ctx), reduced.kept.Count(), Out<bool>(ctx, "Out"),
             [=] __device__(int64_t i) { return folded[i] > 0; });
  }
};

template <typename T>
void ExtremeGrad(KernelContext& ctx) {
  const BroadcastIndex result_of(ctx.Input("X").shape(), ReadReduction(ctx).kept);
  const T* x = In<T>(ctx, "X");
  const T* out = In<T>(ctx, "Out");
  const T* out_grad = In<T>(ctx, "Out@GRAD");
  Tabulate(StreamOf(ctx), ctx.Input("X").size(), Out<T>(ctx, "X@GRAD"),
           [=] __device__(int64_t i) { return x[i] == out[result_of(i)] ? out_grad[result_of(i)] : T{0}; });
}

SCULL_REGISTER_TYPED_KERNEL(arg_max, Device::kCuda, Extremes<true>::Positions, float, double, int32_t,
                            int64_t);
SCULL_REGISTER_TYPED_KERNEL(arg_min, Device::kCuda, Extremes<false>::Positions, float, double, int32_t,
                            int64_t);
SCULL_REGISTER_TYPED_KERNEL(reduce_all, Device::kCuda, Extremes<false>::Truths, bool);
SCULL_REGISTER_TYPED_KERNEL(reduce_any, Device::kCuda, Extremes<true>::Truths, bool);
SCULL_REGISTER_TYPED_KERNEL(reduce_max, Device::kCuda, Extremes<true>::Values, float, double, int32_t,
                            int64_t);
SCULL_REGISTER_TYPED_KERNEL(reduce_max_grad, Device::kCuda, ExtremeGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(reduce_min, Device::kCuda, Extremes<false>::Values, float, double, int32_t,
                            int64_t);
SCULL_REGISTER_TYPED_KERNEL(reduce_min_grad, Device::kCuda, ExtremeGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(reduce_sum, Device::kCuda, ReduceSum, float, double, bool, int32_t, int64_t);
SCULL_REGISTER_COMPLEX_KERNEL(reduce_sum, Device::kCuda, ReduceSum);
SCULL_REGISTER_TYPED_KERNEL(reduce_sum_grad, Device::kCuda, SumGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(reduce_mean, Device::kCuda, Mean, float, double);
SCULL_REGISTER_COMPLEX_KERNEL(reduce_mean, Device::kCuda, MeanOfComplex);
SCULL_REGISTER_TYPED_KERNEL(reduce_mean_grad, Device::kCuda, MeanGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(squared_l2_norm, Device::kCuda, SquaredL2Norm, float, double);

}  // namespace
}  // namespace scull::cuda
