#include "kernels/bins.h"
#include "kernels/cuda/casting.h"
#include "kernels/cuda/picked_rows.h"
#include "kernels/cuda/reduction.h"
#include "kernels/cuda/units.h"

namespace scull::cuda {
namespace {

template <typename Real>
const Bins<Real>* ChooseBins(const KernelContext& ctx, const Real* x) {
  Stream& stream = StreamOf(ctx);
  const Bins<Real> given(ctx, !IsFloat(ctx.Input("X").dtype()));
  Real* reaches = ScratchZeros<Real>(stream, 2);  // Downwards and upwards.
  if (given.follows_data() && ctx.Input("X").size() > 0) {
    ReduceRows<Max<Real>>(
        stream, 1, ctx.Input("X").size(), [=] __device__(int64_t i) { return -x[i]; }, reaches);
    ReduceRows<Max<Real>>(stream, 1, ctx.Input("X").size(), Load<Real>{x}, reaches + 1);
  }
  const FaultSite fault = stream.ExpectFault(kRangeTooWide);
  auto* chosen = stream.Scratch<Bins<Real>>(1);
  ForEach(stream, 1, [=] __device__(int64_t /*only*/) {
    *chosen = given;
    if (given.follows_data()) chosen->Cover(-reaches[0], reaches[1]);
    if (!chosen->can_be_cut()) fault.Report(chosen->low, chosen->high, chosen->count);
  });
  return chosen;
}

// Totals in float64, which counts exactly as far as any tensor is long.
template <typename T>
void Histogram(KernelContext& ctx) {
  using Real = std::conditional_t<std::is_integral_v<T>, double, T>;
  Stream& stream = StreamOf(ctx);
  const Tensor& input = ctx.Input("X");
  const int64_t count = ctx.Int("bins");
  const Real* x = ElementsAs<Real>(stream, input);
  const Bins<Real>* bins = ChooseBins(ctx, x);
  const Tensor weights = ScratchTensor(stream, DType::kFloat64, {input.size()});
  if (const Tensor* given = ctx.OptionalInput("Weight")) {
    Cast(stream, *given, DType::kFloat64, Elements<double>(weights));
  } else {
    Fill(stream, weights, PatternOfNumber(1, DType::kFloat64));
  }
  const auto bin_of = [=] __device__(int64_t i) { return bins->can_be_cut() ? bins->Of(x[i]) : -1; };
  auto* totals = stream.Scratch<double>(count + 1);
  SumBack(stream, weights, ListPicks(stream, {1, count, 1}, input.size(), bin_of),
          OnDevice(DType::kFloat64, {count}, totals));
  if (ctx.Bool("density")) {
    ReduceRows<Sum<double>>(stream, 1, count, Load<double>{totals}, totals + count);
    ForEach(stream, count, [=] __device__(int64_t i) { totals[i] /= totals[count] * bins->width(); });
  }
  CastInto(stream, totals, ctx.Output("Out"));
}

// float64 could not bin every int64 exactly.
SCULL_REGISTER_TYPED_KERNEL(histogram, Device::kCuda, Histogram, float, double, int32_t);

}  // namespace
}  // namespace scull::cuda
