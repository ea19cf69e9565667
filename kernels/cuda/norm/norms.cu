#include <cmath>

#include "kernels/cuda/broadcast.h"
#include "kernels/cuda/reduction.h"
#include "kernels/cuda/strided_copy.h"
#include "operators/image/image_shapes.h"

namespace scull::cuda {
namespace {

// X's elements, and at that rank which of them share their statistics, and which their Scale and Bias.
struct Grouping {
  int64_t samples() const { return elements.Count() / std::max<int64_t>(statistics.Count(), 1); }

  Shape elements;
  Shape statistics;
  Shape weights;
};

Grouping OfBatchNorm(const KernelContext& ctx) {
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), internal::ChannelAxis(ctx));
  return {{split.outer, split.length, split.inner}, {1, split.length, 1}, {1, split.length, 1}};
}

Grouping OfLayerNorm(const KernelContext& ctx) {
  const Shape& shape = ctx.Input("X").shape();
  const int64_t rows = shape.Count(0, static_cast<int>(ctx.Int("begin_norm_axis")));
  const int64_t width = shape.Count(static_cast<int>(ctx.Int("begin_norm_axis")), shape.rank());
  return {{rows, width}, {rows, 1}, {1, width}};
}

Grouping OfGroups(const Shape& shape, int channel_axis, int64_t groups) {
  const AxisSplit example = SplitAt(shape.Slice(1, shape.rank()), channel_axis - 1);
  const int64_t channels = example.length / std::max<int64_t>(groups, 1);
  return {{shape[0], example.outer, groups, channels, example.inner},
          {shape[0], 1, groups, 1, 1},
          {1, 1, groups, channels, 1}};
}

Grouping OfGroupNorm(const KernelContext& ctx) {
  return OfGroups(ctx.Input("X").shape(), internal::ChannelAxis(ctx), ctx.Int("groups"));
}

Grouping OfInstanceNorm(const KernelContext& ctx) {
  return OfGroups(ctx.Input("X").shape(), 1, ctx.Input("X").shape()[1]);
}

template <typename T>
const T* OptionalIn(const KernelContext& ctx, Name slot) {
  return ctx.OptionalInput(slot) == nullptr ? nullptr : In<T>(ctx, slot);
}

// A value for each group. A variance is that of the group, and an inverse is 1 / sqrt(variance + epsilon).
template <typename T>
struct Statistics {
  Statistics(const KernelContext& ctx, const Grouping& grouping, T* mean_out = nullptr,
             T* variance_out = nullptr, T* inverse_out = nullptr) {
    const auto room = [&](T* output) {
      return output != nullptr ? output : StreamOf(ctx).Scratch<T>(grouping.statistics.Count());
    };
    mean = room(mean_out), variance = room(variance_out), inverse = room(inverse_out);
  }

  T* mean;
  T* variance;
  T* inverse;
};

template <typename T>
void Measure(const KernelContext& ctx, const Grouping& grouping, const Statistics<T> statistics) {
  Stream& stream = StreamOf(ctx);
  const T* x = In<T>(ctx, "X");
  const auto samples = static_cast<T>(grouping.samples());
  const auto epsilon = static_cast<T>(ctx.Float("epsilon"));
  const BroadcastIndex group_of(grouping.elements, grouping.statistics);
  SumToShape(stream, x, grouping.elements, grouping.statistics, statistics.mean);
  const auto square = [=] __device__(int64_t i) {
    const T deviation = x[i] - statistics.mean[group_of(i)] / samples;
    return deviation * deviation;
  };
  ReduceToShape<Sum<T>>(stream, square, grouping.elements, grouping.statistics, statistics.variance);
  ForEach(stream, grouping.statistics.Count(), [=] __device__(int64_t i) {
    statistics.mean[i] /= samples;
    statistics.variance[i] /= samples;
    statistics.inverse[i] = 1 / std::sqrt(statistics.variance[i] + epsilon);
  });
}

template <typename T>
void Normalize(const KernelContext& ctx, const Grouping& grouping, const T* mean, const T* inverse) {
  const T* x = In<T>(ctx, "X");
  const T* scale = OptionalIn<T>(ctx, "Scale");
  const T* bias = OptionalIn<T>(ctx, "Bias");
  const BroadcastIndex group_of(grouping.elements, grouping.statistics);
  const BroadcastIndex weight_of(grouping.elements, grouping.weights);
  Tabulate(StreamOf(ctx), grouping.elements.Count(), Out<T>(ctx, "Y"), [=] __device__(int64_t i) {
    const int64_t group = group_of(i);
    const int64_t weight = weight_of(i);
    return (x[i] - mean[group]) * inverse[group] * (scale == nullptr ? 1 : scale[weight]) +
           (bias == nullptr ? 0 : bias[weight]);
  });
}

// Unless the statistics `are_stored`, each element also moves those of its group.
template <typename T>
void PassBack(const KernelContext& ctx, const Grouping& grouping, const T* mean, const T* inverse,
              bool are_stored) {
  Stream& stream = StreamOf(ctx);
  const T* x = In<T>(ctx, "X");
  const T* y_grad = In<T>(ctx, "Y@GRAD");
  const T* scale = OptionalIn<T>(ctx, "Scale");
  const BroadcastIndex group_of(grouping.elements, grouping.statistics);
  const BroadcastIndex weight_of(grouping.elements, grouping.weights);
  const auto normalized = [=] __device__(int64_t i) {
    return (x[i] - mean[group_of(i)]) * inverse[group_of(i)];
  };
  const auto scaled = [=] __device__(int64_t i) {
    return y_grad[i] * (scale == nullptr ? 1 : scale[weight_of(i)]);
  };
  const auto sum = [&](const Shape& shape, bool is_scaled, bool is_moment, T* sums) {
    const auto term = [=] __device__(int64_t i) {
      return (is_scaled ? scaled(i) : y_grad[i]) * (is_moment ? normalized(i) : 1);
    };
    if (sums != nullptr) ReduceToShape<Sum<T>>(stream, term, grouping.elements, shape, sums);
    return sums;
  };
  sum(grouping.weights, false, false, Out<T>(ctx, "Bias@GRAD"));
  sum(grouping.weights, false, true, Out<T>(ctx, "Scale@GRAD"));
  T* x_grad = Out<T>(ctx, "X@GRAD");
  if (x_grad == nullptr) return;
  const T* offsets = sum(grouping.statistics, true, false,
                         are_stored ? nullptr : stream.Scratch<T>(grouping.statistics.Count()));
  const T* slopes = sum(grouping.statistics, true, true,
                        are_stored ? nullptr : stream.Scratch<T>(grouping.statistics.Count()));
  const auto samples = static_cast<T>(grouping.samples());
  Tabulate(stream, grouping.elements.Count(), x_grad, [=] __device__(int64_t i) {
    const int64_t group = group_of(i);
    return (scaled(i) -
            (offsets == nullptr ? 0 : (offsets[group] + normalized(i) * slopes[group]) / samples)) *
           inverse[group];
  });
}

template <Grouping (*kRead)(const KernelContext&)>
struct Measured {
  template <typename T>
  static void Norm(KernelContext& ctx) {
    const Statistics<T> statistics =
        kRead == OfInstanceNorm
            ? Statistics<T>(ctx, kRead(ctx), Out<T>(ctx, "SavedMean"), nullptr, Out<T>(ctx, "SavedVariance"))
            : Statistics<T>(ctx, kRead(ctx), Out<T>(ctx, "Mean"), Out<T>(ctx, "Variance"));
    Measure(ctx, kRead(ctx), statistics);
    Normalize(ctx, kRead(ctx), statistics.mean, statistics.inverse);
  }

  template <typename T>
  static void Grad(KernelContext& ctx) {
    const Statistics<T> statistics(ctx, kRead(ctx));
    Measure(ctx, kRead(ctx), statistics);
    PassBack(ctx, kRead(ctx), statistics.mean, statistics.inverse, /*are_stored=*/false);
  }
};

// One launch, in which a team reads its row three times, twice from the cache.
template <typename T>
void LayerNorm(KernelContext& ctx) {
  const Shape matrix = OfLayerNorm(ctx).elements;
  const int64_t width = matrix[1];
  const T* x = In<T>(ctx, "X");
  const T* scale = OptionalIn<T>(ctx, "Scale");
  const T* bias = OptionalIn<T>(ctx, "Bias");
  T* y = Out<T>(ctx, "Y");
  T* means = Out<T>(ctx, "Mean");
  T* variances = Out<T>(ctx, "Variance");
  const auto epsilon = static_cast<T>(ctx.Float("epsilon"));
  ForEachTeam(StreamOf(ctx), matrix[0], ThreadsForLane({matrix[0], width, 1}),
              [=] __device__(const Team& team, int64_t row) {
                const auto value = [&](int64_t i) { return x[row * width + i]; };
                const T mean = team.Reduce<Sum<T>>(width, value) / static_cast<T>(width);
                const T variance = team.Reduce<Sum<T>>(width, [&](int64_t i) {
                  return (value(i) - mean) * (value(i) - mean);
                }) / static_cast<T>(width);
                const T inverse = 1 / std::sqrt(variance + epsilon);
                team.LoadAndStore(width, value, [&](int64_t i, T own) {
                  y[row * width + i] = (own - mean) * inverse * (scale == nullptr ? 1 : scale[i]) +
                                       (bias == nullptr ? 0 : bias[i]);
                });
                team.Once([&] {
                  if (means != nullptr) means[row] = mean;
                  if (variances != nullptr) variances[row] = variance;
                });
              });
}

// A lone sample passes unchanged.
bool IsLone(const KernelContext& ctx) {
  const Shape elements = OfBatchNorm(ctx).elements;
  return !internal::UsesGlobalStatistics(ctx) && elements[0] * elements[2] <= 1;
}

template <typename T>
void BatchNorm(KernelContext& ctx) {
  const Grouping grouping = OfBatchNorm(ctx);
  const bool is_lone = IsLone(ctx);
  const bool measures = !is_lone && !internal::UsesGlobalStatistics(ctx);
  const Statistics<T> used(ctx, grouping, Out<T>(ctx, "SavedMean"), nullptr, Out<T>(ctx, "SavedVariance"));
  if (measures) Measure(ctx, grouping, used);
  const T* mean = In<T>(ctx, "Mean");
  const T* variance = In<T>(ctx, "Variance");
  T* next_mean = Out<T>(ctx, "MeanOut");
  T* next_variance = Out<T>(ctx, "VarianceOut");
  const double momentum = ctx.Float("momentum");
  const double epsilon = ctx.Float("epsilon");
  ForEach(StreamOf(ctx), grouping.statistics.Count(), [=] __device__(int64_t c) {
    if (!measures) {
      used.mean[c] = is_lone ? 0 : mean[c];
      used.inverse[c] = static_cast<T>(is_lone ? 0 : 1 / std::sqrt(variance[c] + epsilon));
    }
    next_mean[c] = static_cast<T>(measures ? mean[c] * momentum + used.mean[c] * (1 - momentum) : mean[c]);
    next_variance[c] =
        static_cast<T>(measures ? variance[c] * momentum + used.variance[c] * (1 - momentum) : variance[c]);
  });
  is_lone ? CopyTensor(StreamOf(ctx), ctx.Input("X"), ctx.Output("Y"))
          : Normalize(ctx, grouping, used.mean, used.inverse);
}

template <typename T>
void BatchNormGrad(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const Grouping grouping = OfBatchNorm(ctx);
  if (IsLone(ctx)) {
    for (const Name slot : {Name("Scale@GRAD"), Name("Bias@GRAD")}) {
      if (T* grad = Out<T>(ctx, slot)) stream.Zero(grad, grouping.weights.Count() * sizeof(T));
    }
    if (const Tensor* grad = ctx.OptionalOutput("X@GRAD")) CopyTensor(stream, ctx.Input("Y@GRAD"), *grad);
    return;
  }
  if (!internal::UsesGlobalStatistics(ctx))
    return PassBack(ctx, grouping, In<T>(ctx, "SavedMean"), In<T>(ctx, "SavedVariance"),
                    /*are_stored=*/false);
  const T* variance = In<T>(ctx, "Variance");
  const double epsilon = ctx.Float("epsilon");
  T* inverse = stream.Scratch<T>(grouping.statistics.Count());
  Tabulate(stream, grouping.statistics.Count(), inverse,
           [=] __device__(int64_t c) { return static_cast<T>(1 / std::sqrt(variance[c] + epsilon)); });
  PassBack(ctx, grouping, In<T>(ctx, "Mean"), inverse, /*are_stored=*/true);
}

SCULL_REGISTER_TYPED_KERNEL(batch_norm, Device::kCuda, BatchNorm, float, double);
SCULL_REGISTER_TYPED_KERNEL(batch_norm_grad, Device::kCuda, BatchNormGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(group_norm, Device::kCuda, Measured<OfGroupNorm>::Norm, float, double);
SCULL_REGISTER_TYPED_KERNEL(group_norm_grad, Device::kCuda, Measured<OfGroupNorm>::Grad, float, double);
SCULL_REGISTER_TYPED_KERNEL(instance_norm, Device::kCuda, Measured<OfInstanceNorm>::Norm, float, double);
SCULL_REGISTER_TYPED_KERNEL(instance_norm_grad, Device::kCuda, Measured<OfInstanceNorm>::Grad, float, double);
SCULL_REGISTER_TYPED_KERNEL(layer_norm, Device::kCuda, LayerNorm, float, double);
SCULL_REGISTER_TYPED_KERNEL(layer_norm_grad, Device::kCuda, Measured<OfLayerNorm>::Grad, float, double);

}  // namespace
}  // namespace scull::cuda
