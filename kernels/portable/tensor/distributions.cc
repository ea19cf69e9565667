#include <cmath>
#include <limits>

#include "kernels/lane_index.h"
#include "kernels/portable/device.h"
#include "kernels/portable/tensor/samplers.h"

namespace scull::portable {
namespace {

// Counts up to this are exact in a double, and far from overflowing.
constexpr double kLargestCount = 1e15;
constexpr char kBadX[] = "X holds {}, but must be from 0 to {}";

// A sampler may never return from one that is out of range, so that counts as 0 once it is reported.
template <typename T>
class Parameters {
 public:
  Parameters(const KernelContext& ctx, Name slot, double most, const char* pattern)
      : values_(ctx.Input(slot).data<T>()), most_(most), fault_(ctx, pattern) {}

  SCULL_ON_DEVICE double operator[](int64_t index) const {
    const double value = values_[index];
    if (value >= 0 && value <= most_) return value;
    fault_.Report(value, most_);
    return 0;
  }

 private:
  const T* values_;
  double most_;
  Fault fault_;
};

// Each element of Out is draw(its fractions, its index).
template <typename T, typename Draw>
void DrawEach(KernelContext& ctx, int64_t cost, const Draw& draw) {
  const uint64_t seed = ctx.NextSeed();
  T* out = ctx.Output("Out").data<T>();
  ForEach(ctx, ctx.Output("Out").size(), cost,
          [=] SCULL_ON_DEVICE(int64_t i) { out[i] = static_cast<T>(draw(Fractions(seed, i), i)); });
}

template <typename T>
void Bernoulli(KernelContext& ctx) {
  const Parameters<T> x(ctx, "X", 1, kBadX);
  DrawEach<T>(ctx, 16,
              [=] SCULL_ON_DEVICE(Fractions fractions, int64_t i) { return fractions.Next() < x[i]; });
}

template <typename T>
void Poisson(KernelContext& ctx) {
  const Parameters<T> x(ctx, "X", kLargestCount, kBadX);
  DrawEach<T>(ctx, 256, [=] SCULL_ON_DEVICE(Fractions fractions, int64_t i) {
    return samplers::Poisson(fractions, x[i]);
  });
}

// Never 0, so that dirichlet can divide by a sum of these.
template <typename T>
void Gamma(KernelContext& ctx) {
  const Parameters<T> x(ctx, "X", std::numeric_limits<float>::max(),
                        "the concentration holds {}, but must be from 0 to {}");
  DrawEach<T>(ctx, 256, [=] SCULL_ON_DEVICE(Fractions fractions, int64_t i) {
    return std::max<double>(x[i] == 0 ? 0 : samplers::Gamma(fractions, x[i]), std::numeric_limits<T>::min());
  });
}

template <typename T>
void Exponential(KernelContext& ctx) {
  const double rate = ctx.Float("lambda");
  DrawEach<T>(ctx, 64, [=] SCULL_ON_DEVICE(Fractions fractions, int64_t /*i*/) {
    return -std::log(fractions.Next()) / rate;
  });
}

template <typename T>
void Binomial(KernelContext& ctx) {
  const Parameters<T> counts(ctx, "Count", kLargestCount, "Count holds {}, but must be from 0 to {}");
  const Parameters<T> probabilities(ctx, "Prob", 1, "Prob holds {}, but must be from 0 to {}");
  DrawEach<int64_t>(ctx, 256, [=] SCULL_ON_DEVICE(Fractions fractions, int64_t i) {
    const auto trials = static_cast<int64_t>(counts[i]);
    return samplers::Binomial(fractions, trials, probabilities[i]);
  });
}

template <typename T>
void GumbelSoftmax(KernelContext& ctx) {
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), ctx.Int("axis"));
  const LaneIndex lanes(split);
  const int64_t length = split.length;
  const double temperature = ctx.Float("temperature");
  const bool is_hard = ctx.Bool("hard");
  const uint64_t seed = ctx.NextSeed();
  const T* x = ctx.Input("X").data<T>();
  T* out = ctx.Output("Out").data<T>();
  auto* all_scores = Scratch<double>(ctx, split.size());
  ForEachTeam(ctx, split.lanes(), length, 128, [=] SCULL_ON_DEVICE(const Team& team, int64_t lane) {
    const auto at = [&, start = lanes.Start(lane)](int64_t i) { return start + i * lanes.step(); };
    double* scores = all_scores + lane * length;
    const auto score = [&](int64_t i) { return scores[i]; };
    team.ForEach(length,
                 [&](int64_t i) { scores[i] = x[at(i)] - std::log(-std::log(FractionAt(seed, at(i)))); });
    const double largest = team.Reduce<Max<double>>(length, score);
    if (is_hard) {
      const int64_t best = team.Reduce<Extreme<int64_t, false>>(
          length, [&](int64_t i) { return scores[i] == largest ? i : length; });
      return team.ForEach(length, [&](int64_t i) { out[at(i)] = i == best % length ? 1 : 0; });
    }
    team.ForEach(length, [&](int64_t i) { scores[i] = std::exp((scores[i] - largest) / temperature); });
    const double total = team.Reduce<Sum<double>>(length, score);
    team.ForEach(length, [&](int64_t i) { out[at(i)] = static_cast<T>(scores[i] / total); });
  });
}

SCULL_REGISTER_TYPED_KERNEL(bernoulli, kDevice, Bernoulli, float, double);
SCULL_REGISTER_TYPED_KERNEL(poisson, kDevice, Poisson, float, double);
SCULL_REGISTER_TYPED_KERNEL(standard_gamma, kDevice, Gamma, float, double);
SCULL_REGISTER_TYPED_KERNEL(exponential, kDevice, Exponential, float, double);
SCULL_REGISTER_TYPED_KERNEL(binomial, kDevice, Binomial, float, double);
SCULL_REGISTER_TYPED_KERNEL(gumbel_softmax, kDevice, GumbelSoftmax, float, double);

}  // namespace
}  // namespace scull::portable
