#include <cmath>
#include <limits>
#include <random>

#include "kernels/axis_split.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

using Generator = std::mt19937_64;

// Counts up to this are exact in a double, and far from overflowing.
constexpr double kLargestCount = 1e15;

// The standard library's distributions may never return from a parameter that is out of range.
double Checked(double parameter, double most, const char* slot) {
  SCULL_CHECK(parameter >= 0 && parameter <= most, "{} holds {}, but must be from 0 to {}", slot, parameter,
              most);
  return parameter;
}

// Each element of Out is draw(generator, its index).
template <typename T, typename Draw>
void DrawEach(KernelContext& ctx, const Draw& draw) {
  Generator generator(ctx.NextSeed());
  const std::span out(ctx.Output("Out").data<T>(), ctx.Output("Out").size());
  for (size_t i = 0; i < out.size(); ++i) out[i] = static_cast<T>(draw(generator, i));
}

template <typename T>
void Bernoulli(KernelContext& ctx) {
  DrawEach<T>(ctx, [x = ctx.Input("X").data<T>()](Generator& generator, size_t i) {
    return std::bernoulli_distribution(Checked(x[i], 1, "X"))(generator);
  });
}

template <typename T>
void Poisson(KernelContext& ctx) {
  DrawEach<T>(ctx, [x = ctx.Input("X").data<T>()](Generator& generator, size_t i) {
    return x[i] == 0 ? 0 : std::poisson_distribution<int64_t>(Checked(x[i], kLargestCount, "X"))(generator);
  });
}

// Never 0, so that dirichlet can divide by a sum of these.
template <typename T>
void Gamma(KernelContext& ctx) {
  DrawEach<T>(ctx, [x = ctx.Input("X").data<T>()](Generator& generator, size_t i) {
    const double shape = Checked(x[i], std::numeric_limits<float>::max(), "the concentration");
    return std::max<double>(shape == 0 ? 0 : std::gamma_distribution(shape)(generator),
                            std::numeric_limits<T>::min());
  });
}

template <typename T>
void Exponential(KernelContext& ctx) {
  DrawEach<T>(ctx, [rate = ctx.Float("lambda")](Generator& generator, size_t /*i*/) {
    return std::exponential_distribution(rate)(generator);
  });
}

template <typename T>
void Binomial(KernelContext& ctx) {
  const T* counts = ctx.Input("Count").data<T>();
  const T* probabilities = ctx.Input("Prob").data<T>();
  DrawEach<int64_t>(ctx, [=](Generator& generator, size_t i) {
    const auto count = static_cast<int64_t>(Checked(counts[i], kLargestCount, "Count"));
    const double probability = Checked(probabilities[i], 1, "Prob");
    if (probability == 0 || probability == 1) return probability == 0 ? 0 : count;
    return std::binomial_distribution(count, probability)(generator);
  });
}

template <typename T>
void GumbelSoftmax(KernelContext& ctx) {
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), ctx.Int("axis"));
  const double temperature = ctx.Float("temperature");
  const bool is_hard = ctx.Bool("hard");
  Generator generator(ctx.NextSeed());
  std::extreme_value_distribution<double> gumbel;
  const std::span scores(ctx.cpu().Scratch<double>(split.length), split.length);
  for (int64_t lane = 0; lane < split.lanes(); ++lane) {
    const T* x = ctx.Input("X").data<T>() + split.LaneStart(lane);
    T* out = ctx.Output("Out").data<T>() + split.LaneStart(lane);
    for (int64_t i = 0; i < split.length; ++i) scores[i] = x[i * split.inner] + gumbel(generator);
    const int64_t best = std::ranges::max_element(scores) - scores.begin();
    const double largest = scores[best];
    double total = 0;
    for (double& score : scores) total += score = std::exp((score - largest) / temperature);
    for (int64_t i = 0; i < split.length; ++i)
      out[i * split.inner] = is_hard ? static_cast<T>(i == best) : static_cast<T>(scores[i] / total);
  }
}

SCULL_REGISTER_TYPED_KERNEL(bernoulli, Device::kCpu, Bernoulli, float, double);
SCULL_REGISTER_TYPED_KERNEL(poisson, Device::kCpu, Poisson, float, double);
SCULL_REGISTER_TYPED_KERNEL(standard_gamma, Device::kCpu, Gamma, float, double);
SCULL_REGISTER_TYPED_KERNEL(exponential, Device::kCpu, Exponential, float, double);
SCULL_REGISTER_TYPED_KERNEL(binomial, Device::kCpu, Binomial, float, double);
SCULL_REGISTER_TYPED_KERNEL(gumbel_softmax, Device::kCpu, GumbelSoftmax, float, double);

}  // namespace
}  // namespace scull::cpu
