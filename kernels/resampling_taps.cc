#include "kernels/resampling_taps.h"

#include <cmath>

namespace scull {
namespace {

using internal::Resampling;
using internal::ResizeShape;

// Positions are worked out in float32, as in Paddle: where one is rounded, its last bit picks the pixel.
float Spacing(const ResizeShape::Axis& axis, bool aligns_corners, bool centres_lone_samples) {
  if (axis.outputs == 1 && (aligns_corners || !centres_lone_samples)) return 0;
  if (aligns_corners) return static_cast<float>(axis.inputs - 1) / static_cast<float>(axis.outputs - 1);
  if (axis.scale > 0) return static_cast<float>(1.0 / axis.scale);
  return static_cast<float>(axis.inputs) / static_cast<float>(axis.outputs);
}

// Keys's kernel, with a = -0.75.
double CubicWeight(double distance) {
  constexpr double kA = -0.75;
  if (distance <= 1) return ((kA + 2) * distance - (kA + 3)) * distance * distance + 1;
  return (((distance - 5) * distance + 8) * distance - 4) * kA;
}

}  // namespace

Taps ListTaps(const KernelContext& ctx, Resampling resampling, const ResizeShape::Axis& axis) {
  if (axis.inputs == 1) resampling = Resampling::kNearest;
  const int count = resampling == Resampling::kNearest ? 1 : resampling == Resampling::kLinear ? 2 : 4;
  const bool aligns_corners = ctx.Bool("align_corners");
  const bool is_centred = !aligns_corners && (resampling == Resampling::kCubic || ctx.Int("align_mode") == 0);
  const float spacing = Spacing(axis, aligns_corners, ctx.Bool("centre_lone_samples"));
  const auto last = static_cast<double>(axis.inputs - 1);
  const auto inside = [=](double input) {
    return static_cast<int64_t>(input > 0 ? std::min(input, last) : 0);
  };
  Tap* taps = ctx.cpu().Scratch<Tap>(axis.outputs * count);
  for (int64_t output = 0; output < axis.outputs; ++output) {
    Tap* own = taps + output * count;
    double position = spacing * static_cast<float>(output);
    if (resampling == Resampling::kNearest) {
      own[0] = {inside(aligns_corners ? position + 0.5 : position), 1};
      continue;
    }
    if (is_centred) position = static_cast<float>(spacing * (static_cast<double>(output) + 0.5) - 0.5);
    if (resampling == Resampling::kLinear) position = std::max(position, 0.0);
    const double first = std::floor(position) - (resampling == Resampling::kCubic ? 1 : 0);
    for (int i = 0; i < count; ++i) {
      const double distance = std::abs(first + i - position);
      own[i] = {inside(first + i), resampling == Resampling::kLinear ? 1 - distance : CubicWeight(distance)};
    }
  }
  return {taps, count};
}

}  // namespace scull
