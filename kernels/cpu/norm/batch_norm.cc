#include <cmath>

#include "kernels/axis_split.h"
#include "kernels/cpu/copy_tensor.h"
#include "operators/image/image_shapes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// The elements of X, channel by channel. Each channel belongs to one thread.
class Channels {
 public:
  explicit Channels(const KernelContext& ctx)
      : cpu_(ctx.cpu()), split_(SplitAt(ctx.Input("X").shape(), internal::ChannelAxis(ctx))) {}

  int64_t count() const { return split_.length; }
  int64_t samples() const { return split_.outer * split_.inner; }

  // Sets out[i] = value(channel)(i). What the first call looks up stays in registers.
  template <typename T, typename Value>
  void Fill(T* out, const Value& value) const {
    ForEachRun([&](int64_t channel, int64_t begin, int64_t end) {
      const auto of_channel = value(channel);
      for (int64_t i = begin; i < end; ++i) out[i] = of_channel(i);
    });
  }

  // For each channel, the sum of term(channel, i), in scratch memory.
  template <typename Term>
  double* Sum(const Term& term) const {
    double* sums = cpu_.Scratch<double>(count());
    std::fill_n(sums, count(), 0.0);
    ForEachRun([&](int64_t channel, int64_t begin, int64_t end) {
      std::array<double, 4> chains{};  // They hide the latency of an addition.
      for (; begin + std::ssize(chains) <= end; begin += chains.size()) {
        for (int i = 0; i < std::ssize(chains); ++i) chains[i] += term(channel, begin + i);
      }
      for (; begin < end; ++begin) chains[0] += term(channel, begin);
      sums[channel] += (chains[0] + chains[1]) + (chains[2] + chains[3]);
    });
    return sums;
  }

 private:
  template <typename Visitor>
  void ForEachRun(const Visitor& visit) const {
    if (samples() == 0) return;
    cpu_.ParallelFor(count(), GrainForBytes(4 * samples()), [&](const Part& part) {
      for (int64_t outer = 0; outer < split_.outer; ++outer) {
        for (int64_t channel = part.begin; channel < part.end; ++channel) {
          const int64_t begin = (outer * count() + channel) * split_.inner;
          visit(channel, begin, begin + split_.inner);
        }
      }
    });
  }

  CpuContext& cpu_;
  AxisSplit split_;
};

// An optional input's elements, or `absent` for each channel.
template <typename T>
const T* InputOr(const KernelContext& ctx, Name slot, const Channels& channels, T absent) {
  if (const Tensor* input = ctx.OptionalInput(slot)) return input->data<T>();
  T* values = ctx.cpu().Scratch<T>(channels.count());
  std::fill_n(values, channels.count(), absent);
  return values;
}

// Room for a value for each channel, whether the output is wanted or not.
template <typename T>
T* OutputOrScratch(const KernelContext& ctx, Name slot, const Channels& channels) {
  Tensor* output = ctx.OptionalOutput(slot);
  return output != nullptr ? output->data<T>() : ctx.cpu().Scratch<T>(channels.count());
}

// An output, filled with the input that it updates, whose memory it may share.
template <typename T>
T* StartedFrom(const KernelContext& ctx, Name input, Name output) {
  const T* before = ctx.Input(input).data<T>();
  T* after = ctx.Output(output).data<T>();
  if (after != before) std::copy_n(before, ctx.Input(input).size(), after);
  return after;
}

template <typename T>
void InvertDeviations(const KernelContext& ctx, const auto* variances, int64_t count, T* inverses) {
  const double epsilon = ctx.Float("epsilon");
  for (int64_t c = 0; c < count; ++c) inverses[c] = static_cast<T>(1 / std::sqrt(variances[c] + epsilon));
}

template <typename T>
void MoveToward(const double* targets, double momentum, int64_t count, T* values) {
  for (int64_t c = 0; c < count; ++c)
    values[c] = static_cast<T>(values[c] * momentum + targets[c] * (1 - momentum));
}

template <typename T>
void BatchNorm(KernelContext& ctx) {
  const Channels channels(ctx);
  const int64_t count = channels.count();
  const T* x = ctx.Input("X").data<T>();
  T* running_mean = StartedFrom<T>(ctx, "Mean", "MeanOut");
  T* running_variance = StartedFrom<T>(ctx, "Variance", "VarianceOut");
  T* mean = OutputOrScratch<T>(ctx, "SavedMean", channels);
  T* inverse_deviation = OutputOrScratch<T>(ctx, "SavedVariance", channels);

  if (internal::UsesGlobalStatistics(ctx)) {
    std::copy_n(running_mean, count, mean);
    InvertDeviations(ctx, running_variance, count, inverse_deviation);
  } else if (channels.samples() > 1) {
    const auto average = [&](const auto& term) {
      double* sums = channels.Sum(term);
      for (int64_t c = 0; c < count; ++c) sums[c] /= static_cast<double>(channels.samples());
      return sums;
    };
    const double* means = average([=](int64_t /*c*/, int64_t i) { return x[i]; });
    const double* variances =
        average([=](int64_t c, int64_t i) { return (x[i] - means[c]) * (x[i] - means[c]); });
    std::copy_n(means, count, mean);
    InvertDeviations(ctx, variances, count, inverse_deviation);
    MoveToward(means, ctx.Float("momentum"), count, running_mean);
    MoveToward(variances, ctx.Float("momentum"), count, running_variance);
  } else {
    std::fill_n(mean, count, T{0});
    std::fill_n(inverse_deviation, count, T{0});
    return CopyTensor(ctx.cpu(), ctx.Input("X"), ctx.Output("Y"));
  }

  const T* scale = InputOr(ctx, "Scale", channels, T{1});
  const T* bias = InputOr(ctx, "Bias", channels, T{0});
  channels.Fill(ctx.Output("Y").data<T>(), [=](int64_t c) {
    return [x, centre = mean[c], gain = scale[c] * inverse_deviation[c], shift = bias[c]](int64_t i) {
      return (x[i] - centre) * gain + shift;
    };
  });
}

template <typename T>
void BatchNormGrad(KernelContext& ctx) {
  const Channels channels(ctx);
  const int64_t count = channels.count();
  const bool is_global = internal::UsesGlobalStatistics(ctx);
  Tensor* x_grad = ctx.OptionalOutput("X@GRAD");
  T* scale_grad = OutputOrScratch<T>(ctx, "Scale@GRAD", channels);
  T* bias_grad = OutputOrScratch<T>(ctx, "Bias@GRAD", channels);
  if (!is_global && channels.samples() <= 1) {
    std::fill_n(scale_grad, count, T{0});
    std::fill_n(bias_grad, count, T{0});
    if (x_grad != nullptr) CopyTensor(ctx.cpu(), ctx.Input("Y@GRAD"), *x_grad);
    return;
  }

  const T* x = ctx.Input("X").data<T>();
  const T* y_grad = ctx.Input("Y@GRAD").data<T>();
  const T* mean = ctx.Input(is_global ? Name("Mean") : Name("SavedMean")).data<T>();
  T* inverse_deviation = ctx.cpu().Scratch<T>(count);
  if (is_global) {
    InvertDeviations(ctx, ctx.Input("Variance").data<T>(), count, inverse_deviation);
  } else {
    std::copy_n(ctx.Input("SavedVariance").data<T>(), count, inverse_deviation);
  }
  std::copy_n(channels.Sum([=](int64_t /*c*/, int64_t i) { return y_grad[i]; }), count, bias_grad);
  const double* moments = channels.Sum([=](int64_t c, int64_t i) { return y_grad[i] * (x[i] - mean[c]); });
  for (int64_t c = 0; c < count; ++c) scale_grad[c] = static_cast<T>(moments[c] * inverse_deviation[c]);
  if (x_grad == nullptr) return;

  const T* scale = InputOr(ctx, "Scale", channels, T{1});
  if (is_global) {
    return channels.Fill(x_grad->data<T>(), [=](int64_t c) {
      return [y_grad, gain = scale[c] * inverse_deviation[c]](int64_t i) { return y_grad[i] * gain; };
    });
  }
  // Each element also moves the batch's mean and variance.
  const T share = T{1} / static_cast<T>(channels.samples());
  channels.Fill(x_grad->data<T>(), [=](int64_t c) {
    return [x, y_grad, centre = mean[c], gain = scale[c] * inverse_deviation[c],
            offset = bias_grad[c] * share, slope = scale_grad[c] * inverse_deviation[c] * share](int64_t i) {
      return (y_grad[i] - offset - (x[i] - centre) * slope) * gain;
    };
  });
}

SCULL_REGISTER_TYPED_KERNEL(batch_norm, Device::kCpu, BatchNorm, float, double);
SCULL_REGISTER_TYPED_KERNEL(batch_norm_grad, Device::kCpu, BatchNormGrad, float, double);

}  // namespace
}  // namespace scull::cpu
