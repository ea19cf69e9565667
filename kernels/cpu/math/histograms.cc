#include <cmath>
#include <numeric>

#include "kernels/bins.h"
#include "kernels/cpu/cast_tensor.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// Totals in float64, which counts exactly as far as any tensor is long.
class Tally {
 public:
  Tally(CpuContext& cpu, int64_t bins, const Tensor* weights)
      : cpu_(cpu), totals_(cpu.Scratch<double>(bins), bins) {
    std::ranges::fill(totals_, 0);
    if (weights != nullptr) weights_ = CastTo<double>(cpu, *weights).data<double>();
  }

  void Count(int64_t element, int64_t bin) { totals_[bin] += weights_ == nullptr ? 1 : weights_[element]; }

  void ScaleToDensity(double bin_width) {
    const double area = std::reduce(totals_.begin(), totals_.end()) * bin_width;
    for (double& total : totals_) total /= area;
  }

  void Store(Tensor& out) const {
    CastTensor(cpu_, Tensor::Wrap({DType::kFloat64, out.shape()}, totals_.data()), out);
  }

 private:
  CpuContext& cpu_;
  std::span<double> totals_;
  const double* weights_ = nullptr;
};

// Floats are binned in their own precision, so that those on an edge fall as they do in Paddle.
template <typename T>
using Coordinate = std::conditional_t<std::is_integral_v<T>, long double, T>;

template <typename T>
void Histogram(KernelContext& ctx) {
  using Real = Coordinate<T>;
  const std::span values(ctx.Input("X").data<T>(), ctx.Input("X").size());
  Bins<Real> bins(ctx, std::is_integral_v<T>);
  if (bins.follows_data()) {
    Real least = INFINITY;
    Real most = -INFINITY;
    for (const T value : values) least = std::min<Real>(least, value), most = std::max<Real>(most, value);
    bins.Cover(least, most);
  }
  SCULL_CHECK(bins.can_be_cut(), kRangeTooWide, static_cast<double>(bins.low), static_cast<double>(bins.high),
              bins.count);
  Tally tally(ctx.cpu(), bins.count, ctx.OptionalInput("Weight"));
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (const int64_t bin = bins.Of(values[i]); bin >= 0) tally.Count(i, bin);
  }
  if (ctx.Bool("density")) tally.ScaleToDensity(bins.width());
  tally.Store(ctx.Output("Out"));
}

template <typename T>
void Bincount(KernelContext& ctx) {
  const std::span values(ctx.Input("X").data<T>(), ctx.Input("X").size());
  int64_t bins = ctx.Int("minlength");
  for (const int64_t value : values) {
    SCULL_CHECK(value >= 0 && value < INT64_MAX, "X holds {}, for which there can be no bin", value);
    bins = std::max(bins, value + 1);
  }
  Tensor* out = ctx.SizeOutput("Out", {ctx.Output("Out").dtype(), {bins}});
  Tally tally(ctx.cpu(), bins, ctx.OptionalInput("Weights"));
  for (int64_t i = 0; i < std::ssize(values); ++i) tally.Count(i, values[i]);
  tally.Store(*out);
}

SCULL_REGISTER_TYPED_KERNEL(histogram, Device::kCpu, Histogram, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(bincount, Device::kCpu, Bincount, int32_t, int64_t);

}  // namespace
}  // namespace scull::cpu
