#include <cmath>

#include "kernels/divisor.h"
#include "kernels/portable/device.h"
#include "operators/image/resize_shape.h"

namespace scull::portable {
namespace {

using internal::Resampling;
using internal::ResizeShape;

// A triangle, or Keys's kernel with a = -0.5.
double Weight(Resampling resampling, double distance) {
  if (resampling == Resampling::kLinear) return std::max(1 - distance, 0.0);
  if (distance < 1) return (1.5 * distance - 2.5) * distance * distance + 1;
  return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * -0.5 : 0;
}

// One output takes in `count` inputs from `first` on, whose weights start at `offset`.
struct Filter {
  int64_t first;
  int64_t count;
  int64_t offset;
};

template <typename T>
struct Filters {
  const Filter* of_outputs;
  const T* weights;
};

template <typename T>
Filters<T> ListFilters(const KernelContext& ctx, Resampling resampling, const ResizeShape::Axis& axis) {
  const auto inputs = static_cast<double>(axis.inputs);
  const auto outputs = static_cast<double>(axis.outputs);
  double spacing = axis.scale > 0 ? 1.0 / axis.scale : inputs / outputs;
  if (ctx.Bool("align_corners")) spacing = outputs > 1 ? (inputs - 1) / (outputs - 1) : 0;
  const double stretch = std::max(spacing, 1.0);
  const double reach = (resampling == Resampling::kLinear ? 1 : 2) * stretch;
  const std::span filters(ctx.cpu().Scratch<Filter>(axis.outputs), axis.outputs);
  int64_t taken = 0;
  T* weights = ctx.cpu().Scratch<T>(axis.outputs * static_cast<int64_t>(std::min(2 * reach + 2, inputs)));
  for (int64_t output = 0; output < axis.outputs; ++output) {
    const double centre = spacing * (static_cast<double>(output) + 0.5);
    const auto edge = [&](double place) {
      return static_cast<int64_t>(std::clamp(place + 0.5, 0.0, inputs));
    };
    const int64_t first = edge(centre - reach);
    const std::span own(weights + taken, edge(centre + reach) - first);
    T total = 0;
    for (int64_t input = first; T & weight : own)
      total += weight =
          static_cast<T>(Weight(resampling, std::abs(static_cast<double>(input++) + 0.5 - centre) / stretch));
    for (T& weight : own) weight = total != 0 ? weight / total : 0;
    filters[output] = {first, std::ssize(own), taken};
    taken += std::ssize(own);
  }
  return {Upload<Filter>(ctx, filters), Upload<T>(ctx, {weights, weights + taken})};
}

// From [lanes, inputs, length] to [lanes, outputs, length].
template <typename T>
void Resample(const KernelContext& ctx, Resampling resampling, const ResizeShape::Axis& axis, int64_t lanes,
              int64_t length, const T* from, T* to) {
  const Filters<T> filters = ListFilters<T>(ctx, resampling, axis);
  const Divisor outputs(axis.outputs);
  const int64_t inputs = axis.inputs;
  ForEachTeam(ctx, lanes * axis.outputs, length, 32, [=] SCULL_ON_DEVICE(const Team& team, int64_t index) {
    const Filter filter = filters.of_outputs[index % outputs];
    const T* input = from + (index / outputs * inputs + filter.first) * length;
    T* sums = to + index * length;
    team.ForEach(length, [&](int64_t i) { sums[i] = 0; });
    for (int64_t tap = 0; tap < filter.count; ++tap, input += length) {
      const T weight = filters.weights[filter.offset + tap];
      team.ForEach(length, [&](int64_t i) { sums[i] += weight * input[i]; });
    }
  });
}

template <typename T>
void Antialias(KernelContext& ctx) {
  const ResizeShape resize(ctx, internal::InterpVersion::kSecond);
  const ResizeShape::Axis& down = resize.axes[1];
  const ResizeShape::Axis& across = resize.axes[2];
  const int64_t planes = resize.output.Count(0, resize.channels_last ? 1 : 2);
  const int64_t pixel = resize.channels_last ? resize.output.back() : 1;
  T* rows = Scratch<T>(ctx, Shape{planes, down.outputs, across.inputs, pixel}.Count());
  Resample(ctx, resize.resampling, down, planes, across.inputs * pixel, ctx.Input("X").data<T>(), rows);
  Resample<T>(ctx, resize.resampling, across, planes * down.outputs, pixel, rows,
              ctx.Output("Out").data<T>());
}

SCULL_REGISTER_TYPED_KERNEL(private_interp_antialias, kDevice, Antialias, float, double);

}  // namespace
}  // namespace scull::portable
