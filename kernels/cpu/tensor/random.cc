#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "framework/split_mix.h"
#include "kernels/cpu/grain.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// A fixed seed must give Paddle's values, so these are its generator and distributions.
std::mt19937_64 Generator(KernelContext& ctx) {
  return std::mt19937_64(ctx.Int("seed") != 0 ? ctx.Int("seed") : ctx.NextSeed());
}

// In [0, 1). Each number follows from its index, so threads can share a stream.
template <typename T>
T FractionAt(uint64_t seed, uint64_t index) {
  constexpr int kDigits = std::numeric_limits<T>::digits;
  return static_cast<T>(static_cast<int64_t>(SplitMix(seed, index) >> (64 - kDigits))) /
         static_cast<T>(int64_t{1} << kDigits);
}

template <typename T>
void Uniform(KernelContext& ctx, std::span<T> out) {
  const auto low = static_cast<T>(ctx.Float("min"));
  const auto high = static_cast<T>(ctx.Float("max"));
  if (ctx.Int("seed") != 0) {
    std::mt19937_64 generator = Generator(ctx);
    std::uniform_real_distribution<T> uniform(low, high);
    for (T& value : out) value = uniform(generator);
  } else {
    ctx.cpu().ParallelFor(std::ssize(out), GrainForBytes(sizeof(T)),
                          [=, seed = ctx.NextSeed()](const Part& part) {
                            for (int64_t i = part.begin; i < part.end; ++i)
                              out[i] = low + (high - low) * FractionAt<T>(seed, i);
                          });
  }
  for (int64_t i = 0; i < ctx.Int("diag_num"); ++i)
    out[i * ctx.Int("diag_step") + i] = static_cast<T>(ctx.Float("diag_val"));
}

template <typename T>
void Normal(KernelContext& ctx, std::span<T> out) {
  const auto mean = static_cast<T>(ctx.Float("mean"));
  const auto deviation = static_cast<T>(ctx.Float("std"));
  std::mt19937_64 generator = Generator(ctx);
  std::normal_distribution<T> normal;
  for (T& value : out) value = normal(generator) * deviation + mean;
}

// By Halley's method, whose steps suffice up to erf(sqrt(2)).
double InverseErf(double y) {
  constexpr double kSlopeAtZero = 2 * std::numbers::inv_sqrtpi;
  double x = y / kSlopeAtZero;
  for (int step = 0; step < 4; ++step) {
    const double excess = std::erf(x) - y;
    x -= excess / (kSlopeAtZero * std::exp(-x * x) + x * excess);
  }
  return x;
}

template <typename T>
void TruncatedNormal(KernelContext& ctx, std::span<T> out) {
  const double mass = std::erf(std::numbers::sqrt2);  // Within two deviations.
  const double mean = ctx.Float("mean");
  const double scale = std::numbers::sqrt2 * ctx.Float("std");
  std::mt19937_64 generator = Generator(ctx);
  std::uniform_real_distribution<T> uniform;
  for (T& value : out)
    value = static_cast<T>(mean + scale * InverseErf(mass * (2.0 * uniform(generator) - 1)));
}

// The registry would choose by the dtype of ShapeTensor.
template <auto kForFloat, auto kForDouble>
void ByResultDType(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  if (out.dtype() == DType::kFloat32) return kForFloat(ctx, std::span(out.data<float>(), out.size()));
  kForDouble(ctx, std::span(out.data<double>(), out.size()));
}

SCULL_REGISTER_KERNEL(uniform_random, Device::kCpu, (ByResultDType<Uniform<float>, Uniform<double>>));
SCULL_REGISTER_KERNEL(gaussian_random, Device::kCpu, (ByResultDType<Normal<float>, Normal<double>>));
SCULL_REGISTER_KERNEL(truncated_gaussian_random, Device::kCpu,
                      (ByResultDType<TruncatedNormal<float>, TruncatedNormal<double>>));

}  // namespace
}  // namespace scull::cpu
