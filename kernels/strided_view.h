#pragma once

#include <array>

#include "scull/shape.h"

namespace scull {

// Some of a tensor's elements, in some order. Strides count elements, and may be 0 or negative.
class StridedView {
 public:
  static constexpr int kMaxRank = 2 * Shape::kMaxRank;  // Room to cut each axis in two.

  struct Axis {
    int64_t size;
    int64_t stride;
  };

  StridedView() = default;  // The first element alone.
  // All elements, in their order.
  explicit StridedView(const Shape& shape) : rank_(shape.rank()) {
    int64_t stride = 1;
    for (int axis = rank_ - 1; axis >= 0; stride *= shape[axis--]) axes_[axis] = {shape[axis], stride};
  }

  int rank() const { return rank_; }
  int64_t offset() const { return offset_; }
  const Axis& operator[](int axis) const { return axes_[axis]; }

  StridedView& Append(Axis axis) {
    axes_[rank_++] = axis;
    return *this;
  }
  StridedView& Narrow(int axis, int64_t start, int64_t count, int64_t step = 1) {
    offset_ += start * axes_[axis].stride;
    axes_[axis] = {count, axes_[axis].stride * step};
    return *this;
  }
  // Negative entries count from the end.
  StridedView Permuted(const Shape& order) const;
  // The same sizes over a tensor that holds just these elements, in this order.
  StridedView Packed() const;

 private:
  std::array<Axis, kMaxRank> axes_{};
  int rank_ = 0;
  int64_t offset_ = 0;
};

}  // namespace scull
