#pragma once

#include <optional>

#include "framework/bound_op.h"

namespace scull::internal {

struct Cost {
  // A product's term counts as two, however it is computed. Other ops that compute with floats count one for
  // each element, and those that only move them nothing.
  double flops = 0;
  double bytes = 0;  // Each input and output once.
};

// Nothing if a size is unknown.
std::optional<Cost> EstimateCost(BoundOp& op);

}  // namespace scull::internal
