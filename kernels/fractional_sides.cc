#include "kernels/fractional_sides.h"

#include "scull/cpu_context.h"

namespace scull {
namespace {

// In float32, as in Paddle: the last bit decides where a window starts.
std::span<const Side> ListSides(CpuContext& cpu, const internal::Slide& slide, float shift) {
  const int64_t steps = slide.taps > 0 ? std::max<int64_t>(slide.outputs - 1, 1) : slide.outputs;
  const float step = static_cast<float>(slide.inputs - slide.taps) / static_cast<float>(steps);
  if (slide.taps == 0) {
    // No window may get more than two pixels beyond the shortest, and the last no fewer than that.
    const int64_t shortest = slide.inputs / slide.outputs;
    shift *= std::min(
        static_cast<float>(shortest + 2) / step - 1,
        static_cast<float>(slide.inputs + 1 - shortest) / step - static_cast<float>(slide.outputs - 1));
  }
  const auto start = [=](int64_t i) {
    return static_cast<int64_t>((static_cast<float>(i) + shift) * step) - static_cast<int64_t>(shift * step);
  };
  Side* sides = cpu.Scratch<Side>(slide.outputs);
  for (int64_t i = 0; i < slide.outputs; ++i)
    sides[i] = {start(i), std::min(slide.taps > 0 ? start(i) + slide.taps : start(i + 1), slide.inputs), 1};
  return {sides, sides + slide.outputs};
}

}  // namespace

std::array<std::span<const Side>, 3> ListFractionalSides(KernelContext& ctx,
                                                         const internal::Volumes& volumes) {
  auto shift = static_cast<float>(ctx.Float("random_u"));
  if (shift == 0) shift = static_cast<float>(ctx.NextSeed() >> 40) * 0x1p-24F;
  std::array<std::span<const Side>, 3> sides;
  for (int axis = 0; axis < 3; ++axis) sides[axis] = ListSides(ctx.cpu(), volumes.slides[axis], shift);
  return sides;
}

}  // namespace scull
