#pragma once

#include <algorithm>
#include <array>

#include "scull/op_context.h"

namespace scull {

// Which pixels of two images the op correlation compares.
class CorrelatedPatches {
 public:
  explicit CorrelatedPatches(const OpContext& ctx)
      : stride_(ctx.Int("stride1")),
        step_(ctx.Int("stride2")),
        steps_(ctx.Int("max_displacement") / step_),
        side_(ctx.Int("kernel_size")),
        first_centre_(ctx.Int("max_displacement") - ctx.Int("pad_size")) {}

  // How far down and to the right the second patch lies, in a channel of the result.
  constexpr std::array<int64_t, 2> ShiftOf(int64_t channel) const {
    return {(channel / (2 * steps_ + 1) - steps_) * step_, (channel % (2 * steps_ + 1) - steps_) * step_};
  }

  // Where an output's first patch begins and ends, within an axis of that many pixels.
  constexpr std::array<int64_t, 2> Along(int64_t output, int64_t pixels) const {
    const int64_t centre = first_centre_ + output * stride_;
    const int64_t radius = (side_ - 1) / 2;
    return {std::max<int64_t>(centre - radius, 0), std::min(centre + radius + 1, pixels)};
  }

  template <typename T>
  T CountTerms(int64_t channels) const {
    return static_cast<T>(side_ * side_) * static_cast<T>(channels);
  }

 private:
  int64_t stride_;
  int64_t step_;
  int64_t steps_;
  int64_t side_;
  int64_t first_centre_;
};

}  // namespace scull
