#pragma once

#include <bitset>

#include "scull/op_context.h"

namespace scull {

// The axes over which a median of x is taken: those that `axis` lists, or all if it is empty.
inline std::bitset<Shape::kMaxRank> ReadMedianAxes(const auto& ctx, const Shape& x) {
  std::bitset<Shape::kMaxRank> listed;
  for (const int64_t entry : ctx.Ints("axis")) {
    const int axis = (x.rank() == 0 ? Shape{1} : x).ResolveAxis(entry);
    SCULL_CHECK(!listed[axis], "axis {} is listed twice", axis);
    listed.set(axis);
  }
  return listed.none() ? listed.set() : listed;
}

// The order of x's axes in which the elements of each median are adjacent.
inline Shape MedianAxesLast(const OpContext& ctx, const Shape& x) {
  const auto reduced = ReadMedianAxes(ctx, x);
  Shape order;
  for (const bool is_reduced : {false, true}) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (reduced[axis] == is_reduced) order.Append(axis);
    }
  }
  return order;
}

}  // namespace scull
