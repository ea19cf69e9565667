#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "executor/graph.h"
#include "framework/checked_op.h"

namespace scull::internal {

struct ScheduledOp {
  std::string name;  // For messages.
  CheckedOp op;
  // False if later ops need only the outputs' types, which the shape rule gives.
  bool runs_kernel = false;
  bool is_guard = false;
};

struct Schedule {
  std::vector<ScheduledOp> ops;
  std::unordered_set<std::string> read;  // The variables that are read at all.
};

// Keeps what the fetches demand: ops, their optional outputs, and their kernels.
Schedule TrimToDemand(const Graph& graph);

}  // namespace scull::internal
