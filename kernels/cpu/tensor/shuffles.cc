#include "kernels/axis_split.h"
#include "kernels/cpu/tensor/reordering.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

bool HasChannelsLast(const OpContext& ctx) { return ctx.String("data_format") == "NHWC"; }

StridedView Upscaled(const OpContext& ctx, const Shape& x) {
  const int64_t side = ctx.Int("upscale_factor");
  const Shape parts = HasChannelsLast(ctx) ? Shape{x[0], x[1], x[2], x[3] / side / side, side, side}
                                           : Shape{x[0], x[1] / side / side, side, side, x[2], x[3]};
  return StridedView(parts).Permuted({0, 1, 4, 2, 5, 3});
}

StridedView Downscaled(const OpContext& ctx, const Shape& x) {
  const int64_t side = ctx.Int("downscale_factor");
  const Shape parts = HasChannelsLast(ctx) ? Shape{x[0], x[1] / side, side, x[2] / side, side, x[3]}
                                           : Shape{x[0], x[1], x[2] / side, side, x[3] / side, side};
  return StridedView(parts).Permuted({0, 1, 3, 5, 2, 4});
}

StridedView Shuffled(const OpContext& ctx, const Shape& x) {
  const AxisSplit channels = SplitAt(x, HasChannelsLast(ctx) ? 3 : 1);
  const int64_t groups = ctx.Int("groups");
  return StridedView({channels.outer, groups, channels.length / groups, channels.inner})
      .Permuted({0, 2, 1, 3});
}

SCULL_REGISTER_KERNEL(pixel_shuffle, Device::kCpu, Reorder<Upscaled>);
SCULL_REGISTER_KERNEL(pixel_unshuffle, Device::kCpu, Reorder<Downscaled>);
SCULL_REGISTER_KERNEL(channel_shuffle, Device::kCpu, Reorder<Shuffled>);
SCULL_REGISTER_KERNEL(channel_shuffle_grad, Device::kCpu, ReorderBack<Shuffled>);

}  // namespace
}  // namespace scull::cpu
