#pragma once

#include "kernels/axis_split.h"
#include "kernels/divisor.h"

namespace scull {

// Where the elements of an AxisSplit lie, for a kernel.
class LaneIndex {
 public:
  explicit LaneIndex(const AxisSplit& split) : length_(split.length), inner_(split.inner) {}

  constexpr int64_t step() const { return inner_.value(); }
  constexpr int64_t Start(int64_t lane) const {
    return lane + lane / inner_ * (length_.value() - 1) * step();
  }
  constexpr int64_t LaneOf(int64_t element) const {
    return element / inner_ / length_ * step() + element % inner_;
  }
  constexpr int64_t PositionOf(int64_t element) const { return element / inner_ % length_; }

 private:
  Divisor length_;
  Divisor inner_;
};

}  // namespace scull
