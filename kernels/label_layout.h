#pragma once

#include "kernels/axis_split.h"
#include "scull/error.h"

namespace scull {

// As in Paddle, an infinite logarithm counts as this much, so that a soft label of 0 cancels it.
inline constexpr double kLargestLog = 1e20;

// How the labels of a cross entropy go with its scores. Each lane of scores has one loss, and either one hard
// label or a lane of soft ones.
struct LabelLayout {
  AxisSplit scores;
  bool soft;
  int64_t ignore_index;  // For hard labels.

  [[noreturn]] void RefuseLabel(int64_t label, int64_t position) const {
    Fail("element {} of Label is {}, but there are {} classes, and ignore_index is {}", position, label,
         scores.length, ignore_index);
  }
};

}  // namespace scull
