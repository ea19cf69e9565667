// A fixed seed must give Paddle's values, so the host draws those one after another, with its generator and
// distributions. Without one, each value follows from its index.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <random>
#include <unsupported/Eigen/SpecialFunctions>

#include "kernels/fractions.h"
#include "kernels/portable/device.h"
#include "kernels/shared.h"

namespace scull::portable {
namespace {

using Generator = std::mt19937_64;

bool HasFixedSeed(const OpContext& ctx) { return ctx.Int("seed") != 0; }

template <typename T, typename Draw>
void DrawInOrder(const KernelContext& ctx, Tensor& out, Draw draw) {
  Generator generator(ctx.Int("seed"));
  WriteFromHost<T>(ctx, out, [&](std::span<T> elements) {
    for (T& element : elements) element = static_cast<T>(draw(generator));
  });
}

// In [0, 1), with as many digits as T has.
template <typename T>
constexpr T EvenFractionAt(uint64_t seed, uint64_t index) {
  constexpr int kDigits = std::numeric_limits<T>::digits;
  return static_cast<T>(static_cast<int64_t>(SplitMix(seed, index) >> (64 - kDigits))) /
         static_cast<T>(int64_t{1} << kDigits);
}

template <typename T>
void Uniform(KernelContext& ctx, Tensor& tensor) {
  const auto low = static_cast<T>(ctx.Float("min"));
  const auto high = static_cast<T>(ctx.Float("max"));
  T* out = tensor.data<T>();
  if (HasFixedSeed(ctx)) {
    DrawInOrder<T>(ctx, tensor, std::uniform_real_distribution<T>(low, high));
  } else {
    const uint64_t seed = ctx.NextSeed();
    ForEach(ctx, tensor.size(), 8,
            [=] SCULL_ON_DEVICE(int64_t i) { out[i] = low + (high - low) * EvenFractionAt<T>(seed, i); });
  }
  const int64_t gap = ctx.Int("diag_step");
  const auto diagonal = static_cast<T>(ctx.Float("diag_val"));
  ForEach(ctx, ctx.Int("diag_num"), 1, [=] SCULL_ON_DEVICE(int64_t i) { out[i * gap + i] = diagonal; });
}

template <typename T>
void Normal(KernelContext& ctx, Tensor& tensor) {
  const auto mean = static_cast<T>(ctx.Float("mean"));
  const auto deviation = static_cast<T>(ctx.Float("std"));
  if (HasFixedSeed(ctx)) {
    std::normal_distribution<T> normal;
    return DrawInOrder<T>(ctx, tensor,
                          [&](Generator& generator) { return normal(generator) * deviation + mean; });
  }
  const uint64_t seed = ctx.NextSeed();
  const int64_t size = tensor.size();
  T* out = tensor.data<T>();
  // Box and Muller's method gives them in pairs.
  ForEach(ctx, (size + 1) / 2, 128, [=] SCULL_ON_DEVICE(int64_t pair) {
    const T radius = deviation * std::sqrt(-2 * std::log(static_cast<T>(FractionAt(seed, 2 * pair))));
    const auto angle = static_cast<T>(2 * std::numbers::pi * FractionAt(seed, 2 * pair + 1));
    const T values[] = {mean + radius * std::cos(angle), mean + radius * std::sin(angle)};
    out[2 * pair] = values[0];
    if (2 * pair + 1 < size) out[2 * pair + 1] = values[1];
  });
}

// From a fraction to the value that has that share of the distribution below it.
class TruncatedQuantile {
 public:
  explicit TruncatedQuantile(const OpContext& ctx) : mean_(ctx.Float("mean")), deviation_(ctx.Float("std")) {
    const std::span<const double> bounds = ctx.Floats("bounds");
    for (int side = 0; side < 2; ++side) {
      if (!bounds.empty()) bounds_[side] = bounds[side];
      const double score = bounds.empty() ? (side == 0 ? -2 : 2) : (bounds[side] - mean_) / deviation_;
      shares_[side] = std::erfc(-score / std::numbers::sqrt2) / 2;
    }
  }

  SCULL_SHARED double operator()(double fraction) const {
    const double value =
        mean_ + deviation_ * Eigen::numext::ndtri(shares_[0] + (shares_[1] - shares_[0]) * fraction);
    return std::min(std::max(value, bounds_[0]), bounds_[1]);
  }

 private:
  double mean_;
  double deviation_;
  double bounds_[2] = {-INFINITY, INFINITY};
  double shares_[2]{};
};

template <typename T>
void TruncatedNormal(KernelContext& ctx, Tensor& tensor) {
  const TruncatedQuantile quantile(ctx);
  if (HasFixedSeed(ctx)) {
    std::uniform_real_distribution<T> uniform;
    return DrawInOrder<T>(ctx, tensor, [&](Generator& generator) { return quantile(uniform(generator)); });
  }
  const uint64_t seed = ctx.NextSeed();
  T* out = tensor.data<T>();
  ForEach(ctx, tensor.size(), 256,
          [=] SCULL_ON_DEVICE(int64_t i) { out[i] = static_cast<T>(quantile(FractionAt(seed, i))); });
}

template <typename T>
void UniformIntegers(KernelContext& ctx, Tensor& tensor) {
  const int64_t low = ctx.Int("low");
  const int64_t high = ctx.Int("high");
  if (HasFixedSeed(ctx)) return DrawInOrder<T>(ctx, tensor, std::uniform_int_distribution(low, high - 1));
  const uint64_t seed = ctx.NextSeed();
  const uint64_t choices = static_cast<uint64_t>(high) - low;
  T* out = tensor.data<T>();
  ForEach(ctx, tensor.size(), 8, [=] SCULL_ON_DEVICE(int64_t i) {
    out[i] = static_cast<T>(low + static_cast<uint64_t>(__uint128_t{SplitMix(seed, i)} * choices >> 64));
  });
}

template <typename T>
void Permutation(KernelContext& ctx) {
  Generator generator(HasFixedSeed(ctx) ? ctx.Int("seed") : ctx.NextSeed());
  WriteFromHost<T>(ctx, ctx.Output("Out"), [&](std::span<T> elements) {
    std::iota(elements.begin(), elements.end(), int64_t{0});
    std::ranges::shuffle(elements, generator);
  });
}

template <typename T>
void UniformLike(KernelContext& ctx) {
  Uniform<T>(ctx, ctx.Output("Out"));
}

template <typename T>
void NormalLike(KernelContext& ctx) {
  Normal<T>(ctx, ctx.Output("out"));
}

// The registry would choose by the dtype of ShapeTensor.
template <auto kFor32Bits, auto kFor64Bits>
void ByResultDType(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  (SizeOf(out.dtype()) == 4 ? kFor32Bits : kFor64Bits)(ctx, out);
}

SCULL_REGISTER_KERNEL(uniform_random, kDevice, (ByResultDType<Uniform<float>, Uniform<double>>));
SCULL_REGISTER_KERNEL(gaussian_random, kDevice, (ByResultDType<Normal<float>, Normal<double>>));
SCULL_REGISTER_KERNEL(truncated_gaussian_random, kDevice,
                      (ByResultDType<TruncatedNormal<float>, TruncatedNormal<double>>));
SCULL_REGISTER_KERNEL(randint, kDevice, (ByResultDType<UniformIntegers<int32_t>, UniformIntegers<int64_t>>));
SCULL_REGISTER_TYPED_KERNEL(randperm, kDevice, Permutation, int32_t, int64_t, float, double);
SCULL_REGISTER_TYPED_KERNEL(uniform_random_inplace, kDevice, UniformLike, float, double);
SCULL_REGISTER_TYPED_KERNEL(gaussian_inplace, kDevice, NormalLike, float, double);

}  // namespace
}  // namespace scull::portable
