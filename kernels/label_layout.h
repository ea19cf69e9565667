#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/axis_split.h"

namespace scull {

inline constexpr char kLabelOutsideClasses[] =
    "element {} of Label is {}, but there are {} classes, and ignore_index is {}";
inline constexpr char kNegativeLabel[] = "element {} of Label is {}, but no class is negative";

// As in Paddle, an infinite logarithm counts as 1e20, so that a soft label of 0 cancels it.
template <typename T>
constexpr T BoundedLog(T probability) {
  return std::clamp<T>(std::log(probability), -1e20, 1e20);
}

// How the labels of a cross entropy go with its scores. Each lane of scores has one loss, and either one hard
// label or a lane of soft ones.
struct LabelLayout {
  AxisSplit scores;
  bool soft;
  int64_t ignore_index;  // For hard labels.
};

}  // namespace scull
