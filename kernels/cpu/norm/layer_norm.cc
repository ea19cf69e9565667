#include <cmath>

#include "kernels/axis_split.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/optional_data.h"
#include "kernels/cpu/simd/normalize.h"
#include "operators/image/image_shapes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// Elements that share their statistics: `count` runs of `length`, which start `stride` apart.
struct Runs {
  int64_t length;
  int64_t count = 1;
  int64_t stride = 0;
};

template <typename T, typename Term>
double Average(const T* x, const Runs& runs, const Term& term) {
  std::array<double, 4> chains{};  // They hide the latency of an addition.
  for (int64_t run = 0; run < runs.count; ++run) {
    const T* values = x + run * runs.stride;
    int64_t i = 0;
    for (; i + std::ssize(chains) <= runs.length; i += std::ssize(chains)) {
      for (int chain = 0; chain < std::ssize(chains); ++chain) chains[chain] += term(values[i + chain]);
    }
    for (; i < runs.length; ++i) chains[0] += term(values[i]);
  }
  return ((chains[0] + chains[1]) + (chains[2] + chains[3])) / static_cast<double>(runs.count * runs.length);
}

template <typename T>
struct Statistics {
  [[gnu::noinline]] Statistics(const T* x, const Runs& runs, double epsilon)
      : mean(static_cast<T>(Average(x, runs, [](double value) { return value; }))),
        variance(static_cast<T>(
            Average(x, runs, [this](double value) { return (value - mean) * (value - mean); }))),
        inverse_deviation(static_cast<T>(1 / std::sqrt(variance + epsilon))) {}

  T Normalized(T value) const { return (value - mean) * inverse_deviation; }

  T mean;
  T variance;
  T inverse_deviation;
};

template <typename T>
T EntryOr(const T* values, int64_t index, T absent) {
  return values != nullptr ? values[index] : absent;
}

template <typename T>
void NormalizePlainly(const NormalizedRows<T>& rows, int64_t begin, int64_t end) {
  for (int64_t row = begin; row < end; ++row) {
    const T* x = rows.x + row * rows.width;
    const Statistics<T> statistics(x, {rows.width}, rows.epsilon);
    for (int64_t i = 0; i < rows.width; ++i) {
      rows.y[row * rows.width + i] =
          statistics.Normalized(x[i]) * EntryOr(rows.scale, i, T{1}) + EntryOr(rows.bias, i, T{0});
    }
    if (rows.means != nullptr) rows.means[row] = statistics.mean;
    if (rows.variances != nullptr) rows.variances[row] = statistics.variance;
  }
}

Shape AsMatrix(const KernelContext& ctx) {
  const Shape& shape = ctx.Input("X").shape();
  const auto axis = static_cast<int>(ctx.Int("begin_norm_axis"));
  return {shape.Count(0, axis), shape.Count(axis, shape.rank())};
}

template <typename T>
void NormalizeLayers(KernelContext& ctx, void (*normalize)(const NormalizedRows<T>&, int64_t, int64_t)) {
  const Shape matrix = AsMatrix(ctx);
  const NormalizedRows<T> rows{.x = ctx.Input("X").data<T>(),
                               .width = matrix[1],
                               .epsilon = ctx.Float("epsilon"),
                               .scale = DataOrNull<T>(ctx.OptionalInput("Scale")),
                               .bias = DataOrNull<T>(ctx.OptionalInput("Bias")),
                               .y = ctx.Output("Y").data<T>(),
                               .means = DataOrNull<T>(ctx.OptionalOutput("Mean")),
                               .variances = DataOrNull<T>(ctx.OptionalOutput("Variance"))};
  ctx.cpu().ParallelFor(matrix[0], GrainForBytes(2 * rows.width * sizeof(T)),
                        [&](const Part& part) { normalize(rows, part.begin, part.end); });
}

template <typename T>
void ReferenceLayerNorm(KernelContext& ctx) {
  NormalizeLayers<T>(ctx, NormalizePlainly<T>);
}

template <typename T>
void LayerNorm(KernelContext& ctx) {
  NormalizeLayers<T>(ctx, NormalizeRows);
}

template <typename T>
void LayerNormGrad(KernelContext& ctx) {
  const Shape matrix = AsMatrix(ctx);
  const int64_t width = matrix[1];
  const T* scale = DataOrNull<T>(ctx.OptionalInput("Scale"));
  T* x_grad = DataOrNull<T>(ctx.OptionalOutput("X@GRAD"));
  double* scale_sums = ctx.cpu().Scratch<double>(width);
  double* bias_sums = ctx.cpu().Scratch<double>(width);
  std::fill_n(scale_sums, width, 0.0);
  std::fill_n(bias_sums, width, 0.0);
  for (int64_t row = 0; row < matrix[0]; ++row) {
    const T* x = ctx.Input("X").data<T>() + row * width;
    const T* y_grad = ctx.Input("Y@GRAD").data<T>() + row * width;
    const Statistics<T> statistics(x, {width}, ctx.Float("epsilon"));
    // Each element also moves its row's mean and variance.
    double offset = 0;
    double slope = 0;
    for (int64_t i = 0; i < width; ++i) {
      const T moment = y_grad[i] * statistics.Normalized(x[i]);
      scale_sums[i] += moment;
      bias_sums[i] += y_grad[i];
      offset += y_grad[i] * EntryOr(scale, i, T{1});
      slope += moment * EntryOr(scale, i, T{1});
    }
    if (x_grad == nullptr) continue;
    const double share = 1 / static_cast<double>(width);
    for (int64_t i = 0; i < width; ++i) {
      const double grad =
          y_grad[i] * EntryOr(scale, i, T{1}) - (offset + statistics.Normalized(x[i]) * slope) * share;
      x_grad[row * width + i] = static_cast<T>(grad * statistics.inverse_deviation);
    }
  }
  if (Tensor* grad = ctx.OptionalOutput("Scale@GRAD")) std::copy_n(scale_sums, grad->size(), grad->data<T>());
  if (Tensor* grad = ctx.OptionalOutput("Bias@GRAD")) std::copy_n(bias_sums, grad->size(), grad->data<T>());
}

// Computes Y, and returns the statistics of each example's groups in scratch memory.
template <typename T>
const Statistics<T>* NormalizeGroups(KernelContext& ctx, int channel_axis, int64_t groups) {
  const Shape& shape = ctx.Input("X").shape();
  const AxisSplit example = SplitAt(shape.Slice(1, shape.rank()), channel_axis - 1);
  const int64_t channels = example.length / groups;
  const int64_t length = channels * example.inner;
  const Runs runs{length, length == 0 ? 0 : example.outer, example.length * example.inner};
  const T* x = ctx.Input("X").data<T>();
  const T* scale = DataOrNull<T>(ctx.OptionalInput("Scale"));
  const T* bias = DataOrNull<T>(ctx.OptionalInput("Bias"));
  T* y = ctx.Output("Y").data<T>();
  const double epsilon = ctx.Float("epsilon");
  auto* all = ctx.cpu().Scratch<Statistics<T>>(shape[0] * groups);
  const int64_t grain = GrainForBytes(4 * runs.count * runs.length * sizeof(T));
  ctx.cpu().ParallelFor(shape[0] * groups, grain, [&](const Part& part) {
    for (int64_t index = part.begin; index < part.end; ++index) {
      const int64_t start = index / groups * example.size() + index % groups * runs.length;
      const Statistics<T> statistics = all[index] = Statistics<T>(x + start, runs, epsilon);
      const int64_t first_channel = index % groups * channels;
      for (int64_t run = 0; run < runs.count; ++run) {
        for (int64_t c = 0; c < channels; ++c) {
          const T gain = EntryOr(scale, first_channel + c, T{1});
          const T shift = EntryOr(bias, first_channel + c, T{0});
          const int64_t begin = start + run * runs.stride + c * example.inner;
          for (int64_t i = begin; i < begin + example.inner; ++i)
            y[i] = statistics.Normalized(x[i]) * gain + shift;
        }
      }
    }
  });
  return all;
}

template <typename T>
void Report(const Statistics<T>* statistics, T Statistics<T>::* member, Tensor* output) {
  if (output == nullptr) return;
  T* values = output->data<T>();
  for (int64_t i = 0; i < output->size(); ++i) values[i] = statistics[i].*member;
}

template <typename T>
void GroupNorm(KernelContext& ctx) {
  const Statistics<T>* statistics = NormalizeGroups<T>(ctx, internal::ChannelAxis(ctx), ctx.Int("groups"));
  Report(statistics, &Statistics<T>::mean, ctx.OptionalOutput("Mean"));
  Report(statistics, &Statistics<T>::variance, ctx.OptionalOutput("Variance"));
}

template <typename T>
void InstanceNorm(KernelContext& ctx) {
  const Statistics<T>* statistics = NormalizeGroups<T>(ctx, 1, ctx.Input("X").shape()[1]);
  Report(statistics, &Statistics<T>::mean, ctx.OptionalOutput("SavedMean"));
  Report(statistics, &Statistics<T>::inverse_deviation, ctx.OptionalOutput("SavedVariance"));
}

SCULL_REGISTER_TYPED_KERNEL(layer_norm, Device::kCpu, ReferenceLayerNorm, float, double);
SCULL_REGISTER_TYPED_KERNEL(layer_norm, Device::kCpu, LayerNorm, float).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(layer_norm_grad, Device::kCpu, LayerNormGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(group_norm, Device::kCpu, GroupNorm, float, double);
SCULL_REGISTER_TYPED_KERNEL(instance_norm, Device::kCpu, InstanceNorm, float, double);

}  // namespace
}  // namespace scull::cpu
