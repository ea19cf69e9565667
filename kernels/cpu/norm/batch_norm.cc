#include <cmath>

#include "kernels/cpu/norm/channel_passes.h"
#include "kernels/cpu/norm/statistics.h"
#include "kernels/cpu/optional_data.h"
#include "operators/fused/activation_ops.h"
#include "operators/image/image_shapes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

AxisSplit SplitAtChannels(const KernelContext& ctx) {
  return SplitAt(ctx.Input("X").shape(), internal::ChannelAxis(ctx));
}

// value(channel) for each, in an output or, if that is not wanted, in scratch memory.
template <typename T, typename Value>
T* PerChannel(const KernelContext& ctx, Tensor* output, const Value& value) {
  const int64_t count = ctx.Input("X").shape()[internal::ChannelAxis(ctx)];
  T* values = output != nullptr ? output->data<T>() : ctx.cpu().Scratch<T>(count);
  for (int64_t c = 0; c < count; ++c) values[c] = static_cast<T>(value(c));
  return values;
}

// A lone sample passes unchanged.
bool IsLone(const KernelContext& ctx) {
  return !internal::UsesGlobalStatistics(ctx) && SplitAtChannels(ctx).lanes() <= 1;
}

// `mean` is zeros for a lone sample. Bias may be without its elements unless `needs_bias`.
template <typename T>
ChannelNorm<T> ReadNorm(const KernelContext& ctx, const T* mean, const T* inverse_deviation,
                        bool needs_bias) {
  const bool is_lone = IsLone(ctx);
  const T* scale = DataOrNull<T>(ctx.OptionalInput("Scale"));
  const T* bias = needs_bias && !is_lone ? DataOrNull<T>(ctx.OptionalInput("Bias")) : nullptr;
  return {
      mean,
      PerChannel<T>(ctx, nullptr,
                    [&](int64_t c) { return is_lone ? 1 : EntryOr(scale, c, T{1}) * inverse_deviation[c]; }),
      PerChannel<T>(ctx, nullptr, [&](int64_t c) { return EntryOr(bias, c, T{0}); })};
}

template <typename T, typename Passes>
void Forward(const KernelContext& ctx, const Passes& passes) {
  const T* running_mean = ctx.Input("Mean").data<T>();
  const T* running_variance = ctx.Input("Variance").data<T>();
  const double momentum = ctx.Float("momentum");
  const double epsilon = ctx.Float("epsilon");
  const bool is_lone = IsLone(ctx);
  const bool measures = !is_lone && !internal::UsesGlobalStatistics(ctx);
  auto* means = PerChannel<double>(ctx, nullptr, [&](int64_t c) { return running_mean[c]; });
  auto* variances = PerChannel<double>(ctx, nullptr, [&](int64_t c) { return running_variance[c]; });
  if (measures) passes.Measure(means, variances);
  const auto update = [&](Name output, const T* before, const double* targets) {
    PerChannel<T>(ctx, &ctx.Output(output), [&](int64_t c) {
      return measures ? before[c] * momentum + targets[c] * (1 - momentum) : before[c];
    });
  };
  update("MeanOut", running_mean, means);
  update("VarianceOut", running_variance, variances);
  const T* mean =
      PerChannel<T>(ctx, ctx.OptionalOutput("SavedMean"), [&](int64_t c) { return is_lone ? 0 : means[c]; });
  const T* inverse_deviation = PerChannel<T>(ctx, ctx.OptionalOutput("SavedVariance"), [&](int64_t c) {
    return is_lone ? 0 : 1 / std::sqrt(variances[c] + epsilon);
  });
  passes.Normalize(ReadNorm(ctx, mean, inverse_deviation, /*needs_bias=*/true), ctx.Output("Y").data<T>());
}

template <typename T, typename Passes>
void Backward(const KernelContext& ctx, const Passes& passes, bool needs_bias) {
  const bool is_global = internal::UsesGlobalStatistics(ctx);
  const bool is_lone = IsLone(ctx);
  const double epsilon = ctx.Float("epsilon");
  const T* mean = ctx.Input(is_global ? Name("Mean") : Name("SavedMean")).data<T>();
  const T* spread = ctx.Input(is_global ? Name("Variance") : Name("SavedVariance")).data<T>();
  const T* inverse_deviation = PerChannel<T>(
      ctx, nullptr, [&](int64_t c) { return is_global ? 1 / std::sqrt(spread[c] + epsilon) : spread[c]; });
  const ChannelNorm<T> norm = ReadNorm(ctx, mean, inverse_deviation, needs_bias);
  T* x_grad = DataOrNull<T>(ctx.OptionalOutput("X@GRAD"));
  auto* sums = ctx.cpu().Scratch<double>(passes.split.length);
  auto* moments = ctx.cpu().Scratch<double>(passes.split.length);
  const T* y_grad = passes.SumGrads(norm, ctx.Input("Y@GRAD").data<T>(), sums, moments, x_grad);
  PerChannel<T>(ctx, ctx.OptionalOutput("Bias@GRAD"), [&](int64_t c) { return is_lone ? 0 : sums[c]; });
  PerChannel<T>(ctx, ctx.OptionalOutput("Scale@GRAD"),
                [&](int64_t c) { return is_lone ? 0 : moments[c] * inverse_deviation[c]; });
  if (x_grad == nullptr) return;
  if (is_global || is_lone) return passes.Propagate(norm, y_grad, nullptr, nullptr, x_grad);
  // Each element also moves the batch's mean and variance.
  const auto share = [&](int64_t c) { return -norm.gain[c] / static_cast<double>(passes.split.lanes()); };
  passes.Propagate(norm, y_grad,
                   PerChannel<T>(ctx, nullptr,
                                 [&](int64_t c) {
                                   return moments[c] * inverse_deviation[c] * inverse_deviation[c] * share(c);
                                 }),
                   PerChannel<T>(ctx, nullptr, [&](int64_t c) { return sums[c] * share(c); }), x_grad);
}

template <typename T>
PlainPasses<T> Plain(const KernelContext& ctx) {
  return {ctx.cpu(), SplitAtChannels(ctx), ctx.Input("X").data<T>()};
}

template <typename T>
void ReferenceBatchNorm(KernelContext& ctx) {
  Forward<T>(ctx, Plain<T>(ctx));
}

template <typename T>
void ReferenceBatchNormGrad(KernelContext& ctx) {
  Backward<T>(ctx, Plain<T>(ctx), /*needs_bias=*/false);
}

template <bool kActivates>
struct Tuned {
  static bool Suits(const KernelContext& ctx) {
    return SplitAtChannels(ctx).inner == 1 && ctx.Input("X").size() > 0;
  }
  static TunedPasses Passes(const KernelContext& ctx) {
    return {ctx.cpu(), SplitAtChannels(ctx), ctx.Input("X").data<float>(),
            kActivates ? DecodeActivation(ctx.Floats("@activation")) : Activation()};
  }

  template <std::same_as<float> T>
  static void Norm(KernelContext& ctx) {
    Suits(ctx) ? Forward<T>(ctx, Passes(ctx)) : ReferenceBatchNorm<T>(ctx);
  }
  template <std::same_as<float> T>
  static void Grad(KernelContext& ctx) {
    Suits(ctx) ? Backward<T>(ctx, Passes(ctx), kActivates) : ReferenceBatchNormGrad<T>(ctx);
  }
};

SCULL_REGISTER_TYPED_KERNEL(batch_norm, Device::kCpu, ReferenceBatchNorm, float, double);
SCULL_REGISTER_TYPED_KERNEL(batch_norm, Device::kCpu, Tuned<false>::Norm, float).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(batch_norm_grad, Device::kCpu, ReferenceBatchNormGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(batch_norm_grad, Device::kCpu, Tuned<false>::Grad, float)
    .Priority(kTuned)
    .MayOverwrite("Y@GRAD");
SCULL_REGISTER_TYPED_KERNEL(private_activated_norm, Device::kCpu, Tuned<true>::Norm, float);
SCULL_REGISTER_TYPED_KERNEL(private_activated_norm_grad, Device::kCpu, Tuned<true>::Grad, float)
    .MayOverwrite("Y@GRAD");

}  // namespace
}  // namespace scull::cpu
