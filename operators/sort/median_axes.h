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

}  // namespace scull
