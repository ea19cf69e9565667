#include <cmath>
#include <limits>
#include <numeric>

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
std::array<Coordinate<T>, 2> ReadRange(const OpContext& ctx, std::span<const T> values) {
  using Real = Coordinate<T>;
  const auto read = [&](Name bound) {
    return static_cast<Real>(std::is_integral_v<T> ? std::trunc(ctx.Float(bound)) : ctx.Float(bound));
  };
  if (read("min") != read("max")) return {read("min"), read("max")};
  Real low = INFINITY;
  Real high = -INFINITY;
  for (const T value : values) low = std::min<Real>(low, value), high = std::max<Real>(high, value);
  if (low < high) return {low, high};
  const Real centre = low == high ? low : 0;
  const Real margin = std::max<Real>(1, std::abs(centre) * std::numeric_limits<Real>::epsilon());
  return {centre - margin, centre + margin};
}

template <typename T>
void Histogram(KernelContext& ctx) {
  const std::span values(ctx.Input("X").data<T>(), ctx.Input("X").size());
  const auto [low, high] = ReadRange<T>(ctx, values);
  const int64_t bins = ctx.Int("bins");
  const auto scale = static_cast<Coordinate<T>>(bins);
  SCULL_CHECK(std::isfinite((high - low) * scale), "the range from {} to {} is too wide to cut into {} bins",
              static_cast<double>(low), static_cast<double>(high), bins);
  Tally tally(ctx.cpu(), bins, ctx.OptionalInput("Weight"));
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] >= low && values[i] <= high)
      tally.Count(i, std::min(static_cast<int64_t>((values[i] - low) * scale / (high - low)), bins - 1));
  }
  if (ctx.Bool("density")) tally.ScaleToDensity(static_cast<double>((high - low) / scale));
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
