#include "kernels/axis_split.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/norm/statistics.h"
#include "kernels/cpu/optional_data.h"
#include "operators/image/image_shapes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// Where the groups of channels lie in X. Those of all examples are counted together.
struct Groups {
  Groups(const Shape& shape, int channel_axis, int64_t groups)
      : examples(shape[0]),
        per_example(groups),
        example(SplitAt(shape.Slice(1, shape.rank()), channel_axis - 1)),
        channels(groups == 0 ? 0 : example.length / groups),
        runs{channels * example.inner, channels * example.inner == 0 ? 0 : example.outer,
             example.length * example.inner} {}

  int64_t StartOf(int64_t group) const {
    return group / per_example * example.size() + group % per_example * runs.length;
  }

  // Calls visit(channel, begin, end) for each stretch of the group's elements.
  template <typename Visitor>
  void ForEachStretch(int64_t group, const Visitor& visit) const {
    for (int64_t run = 0; run < runs.count; ++run) {
      for (int64_t c = 0; c < channels; ++c) {
        const int64_t begin = StartOf(group) + run * runs.stride + c * example.inner;
        visit(group % per_example * channels + c, begin, begin + example.inner);
      }
    }
  }

  int64_t examples;
  int64_t per_example;
  AxisSplit example;
  int64_t channels;  // Of a group.
  Runs runs;
};

Groups GroupsOfGroupNorm(const KernelContext& ctx) {
  return {ctx.Input("X").shape(), internal::ChannelAxis(ctx), ctx.Int("groups")};
}

Groups GroupsOfInstanceNorm(const KernelContext& ctx) {
  return {ctx.Input("X").shape(), 1, ctx.Input("X").shape()[1]};
}

// Computes Y, and returns the statistics of each group in scratch memory.
template <typename T>
const Statistics<T>* NormalizeGroups(KernelContext& ctx, const Groups& groups) {
  const T* x = ctx.Input("X").data<T>();
  const T* scale = DataOrNull<T>(ctx.OptionalInput("Scale"));
  const T* bias = DataOrNull<T>(ctx.OptionalInput("Bias"));
  T* y = ctx.Output("Y").data<T>();
  const double epsilon = ctx.Float("epsilon");
  auto* all = ctx.cpu().Scratch<Statistics<T>>(groups.examples * groups.per_example);
  const int64_t grain = GrainForBytes(4 * groups.runs.count * groups.runs.length * sizeof(T));
  ctx.cpu().ParallelFor(groups.examples * groups.per_example, grain, [&](const Part& part) {
    for (int64_t group = part.begin; group < part.end; ++group) {
      const Statistics<T> statistics = all[group] =
          Statistics<T>(x + groups.StartOf(group), groups.runs, epsilon);
      groups.ForEachStretch(group, [=](int64_t channel, int64_t begin, int64_t end) {
        const T gain = EntryOr(scale, channel, T{1});
        const T shift = EntryOr(bias, channel, T{0});
        for (int64_t i = begin; i < end; ++i) y[i] = statistics.Normalized(x[i]) * gain + shift;
      });
    }
  });
  return all;
}

// A thread takes the same groups of all examples, so their channels' sums are its own.
template <typename T>
void NormalizeGroupsBack(KernelContext& ctx, const Groups& groups) {
  const T* x = ctx.Input("X").data<T>();
  const T* y_grad = ctx.Input("Y@GRAD").data<T>();
  const T* scale = DataOrNull<T>(ctx.OptionalInput("Scale"));
  T* x_grad = DataOrNull<T>(ctx.OptionalOutput("X@GRAD"));
  const double epsilon = ctx.Float("epsilon");
  const int64_t channels = groups.example.length;
  auto* scale_sums = ctx.cpu().Scratch<double>(2 * channels);
  double* bias_sums = scale_sums + channels;
  std::fill_n(scale_sums, 2 * channels, 0.0);
  const int64_t size = groups.runs.count * groups.runs.length;
  const auto pass_back = [&](int64_t group) {
    const Statistics<T> statistics(x + groups.StartOf(group), groups.runs, epsilon);
    // Each element also moves its group's mean and variance.
    double offset = 0;
    double slope = 0;
    groups.ForEachStretch(group, [&](int64_t channel, int64_t begin, int64_t end) {
      double sum = 0;
      double moment = 0;
      for (int64_t i = begin; i < end; ++i) {
        sum += y_grad[i];
        moment += y_grad[i] * statistics.Normalized(x[i]);
      }
      bias_sums[channel] += sum;
      scale_sums[channel] += moment;
      offset += sum * EntryOr(scale, channel, T{1}) / static_cast<double>(size);
      slope += moment * EntryOr(scale, channel, T{1}) / static_cast<double>(size);
    });
    if (x_grad == nullptr) return;
    groups.ForEachStretch(group, [=](int64_t channel, int64_t begin, int64_t end) {
      const T gain = EntryOr(scale, channel, T{1});
      for (int64_t i = begin; i < end; ++i) {
        x_grad[i] = static_cast<T>((y_grad[i] * gain - offset - statistics.Normalized(x[i]) * slope) *
                                   statistics.inverse_deviation);
      }
    });
  };
  ctx.cpu().ParallelFor(groups.per_example, GrainForBytes(8 * groups.examples * size * sizeof(T)),
                        [&](const Part& part) {
                          for (int64_t example = 0; example < groups.examples && size > 0; ++example) {
                            for (int64_t group = part.begin; group < part.end; ++group)
                              pass_back(example * groups.per_example + group);
                          }
                        });
  if (Tensor* grad = ctx.OptionalOutput("Scale@GRAD")) std::copy_n(scale_sums, channels, grad->data<T>());
  if (Tensor* grad = ctx.OptionalOutput("Bias@GRAD")) std::copy_n(bias_sums, channels, grad->data<T>());
}

template <typename T>
void Report(const Statistics<T>* statistics, T Statistics<T>::* member, Tensor* output) {
  if (output == nullptr) return;
  T* values = output->data<T>();
  for (int64_t i = 0; i < output->size(); ++i) values[i] = statistics[i].*member;
}

template <typename T>
void GroupNorm(KernelContext& ctx) {
  const Statistics<T>* statistics = NormalizeGroups<T>(ctx, GroupsOfGroupNorm(ctx));
  Report(statistics, &Statistics<T>::mean, ctx.OptionalOutput("Mean"));
  Report(statistics, &Statistics<T>::variance, ctx.OptionalOutput("Variance"));
}

template <typename T>
void InstanceNorm(KernelContext& ctx) {
  const Statistics<T>* statistics = NormalizeGroups<T>(ctx, GroupsOfInstanceNorm(ctx));
  Report(statistics, &Statistics<T>::mean, ctx.OptionalOutput("SavedMean"));
  Report(statistics, &Statistics<T>::inverse_deviation, ctx.OptionalOutput("SavedVariance"));
}

template <typename T>
void GroupNormGrad(KernelContext& ctx) {
  NormalizeGroupsBack<T>(ctx, GroupsOfGroupNorm(ctx));
}

template <typename T>
void InstanceNormGrad(KernelContext& ctx) {
  NormalizeGroupsBack<T>(ctx, GroupsOfInstanceNorm(ctx));
}

SCULL_REGISTER_TYPED_KERNEL(group_norm, Device::kCpu, GroupNorm, float, double);
SCULL_REGISTER_TYPED_KERNEL(group_norm_grad, Device::kCpu, GroupNormGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(instance_norm, Device::kCpu, InstanceNorm, float, double);
SCULL_REGISTER_TYPED_KERNEL(instance_norm_grad, Device::kCpu, InstanceNormGrad, float, double);

}  // namespace
}  // namespace scull::cpu
