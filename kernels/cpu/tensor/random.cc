#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>
#include <unsupported/Eigen/SpecialFunctions>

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

template <typename T>
void TruncatedNormal(KernelContext& ctx, std::span<T> out) {
  const double mean = ctx.Float("mean");
  const double deviation = ctx.Float("std");
  const std::span<const double> bounds = ctx.Floats("bounds");
  const auto share_below = [&](size_t side) {
    const double score = bounds.empty() ? (side == 0 ? -2 : 2) : (bounds[side] - mean) / deviation;
    return std::erfc(-score / std::numbers::sqrt2) / 2;
  };
  const double low = share_below(0);
  const double high = share_below(1);
  std::mt19937_64 generator = Generator(ctx);
  std::uniform_real_distribution<T> uniform;
  for (T& value : out) {
    const double drawn = mean + deviation * Eigen::numext::ndtri(low + (high - low) * uniform(generator));
    value = static_cast<T>(bounds.empty() ? drawn : std::clamp(drawn, bounds[0], bounds[1]));
  }
}

template <typename T>
void UniformIntegers(KernelContext& ctx, std::span<T> out) {
  std::mt19937_64 generator = Generator(ctx);
  std::uniform_int_distribution<int64_t> uniform(ctx.Int("low"), ctx.Int("high") - 1);
  for (T& value : out) value = static_cast<T>(uniform(generator));
}

template <typename T>
std::span<T> ElementsOf(Tensor& tensor) {
  return std::span(tensor.data<T>(), tensor.size());
}

template <typename T>
void Permutation(KernelContext& ctx) {
  const std::span<T> out = ElementsOf<T>(ctx.Output("Out"));
  for (size_t i = 0; i < out.size(); ++i) out[i] = static_cast<T>(i);
  std::ranges::shuffle(out, Generator(ctx));
}

template <typename T>
void UniformLike(KernelContext& ctx) {
  Uniform(ctx, ElementsOf<T>(ctx.Output("Out")));
}

template <typename T>
void NormalLike(KernelContext& ctx) {
  Normal(ctx, ElementsOf<T>(ctx.Output("out")));
}

// The registry would choose by the dtype of ShapeTensor.
template <auto kFor32Bits, auto kFor64Bits, typename Narrow = float, typename Wide = double>
void ByResultDType(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  if (out.dtype() == DTypeOf<Narrow>()) return kFor32Bits(ctx, ElementsOf<Narrow>(out));
  kFor64Bits(ctx, ElementsOf<Wide>(out));
}

SCULL_REGISTER_KERNEL(uniform_random, Device::kCpu, (ByResultDType<Uniform<float>, Uniform<double>>));
SCULL_REGISTER_KERNEL(gaussian_random, Device::kCpu, (ByResultDType<Normal<float>, Normal<double>>));
SCULL_REGISTER_KERNEL(truncated_gaussian_random, Device::kCpu,
                      (ByResultDType<TruncatedNormal<float>, TruncatedNormal<double>>));
SCULL_REGISTER_KERNEL(randint, Device::kCpu,
                      (ByResultDType<UniformIntegers<int32_t>, UniformIntegers<int64_t>, int32_t, int64_t>));
SCULL_REGISTER_TYPED_KERNEL(randperm, Device::kCpu, Permutation, int32_t, int64_t, float, double);
SCULL_REGISTER_TYPED_KERNEL(uniform_random_inplace, Device::kCpu, UniformLike, float, double);
SCULL_REGISTER_TYPED_KERNEL(gaussian_inplace, Device::kCpu, NormalLike, float, double);

}  // namespace
}  // namespace scull::cpu
