#pragma once

#include "kernels/divisor.h"
#include "scull/shape.h"

namespace scull {

// Which element of an operand broadcasts to each element of a result.
class BroadcastIndex {
 public:
  // The shapes have one rank.
  BroadcastIndex(const Shape& result, const Shape& operand);

  constexpr int64_t operator()(int64_t element) const {
    int64_t source = 0;
    for (int axis = 0; axis < rank_ - 1; ++axis) {
      const int64_t rest = element / sizes_[axis];
      source += (element - rest * sizes_[axis].value()) * strides_[axis];
      element = rest;
    }
    return source + element * strides_[rank_ - 1];
  }

 private:
  // Innermost first. Neighbours that both repeat, or both do not, are one axis.
  Divisor sizes_[Shape::kMaxRank]{};
  int64_t strides_[Shape::kMaxRank]{};
  int rank_ = 0;
};

}  // namespace scull
