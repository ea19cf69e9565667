#pragma once

#include <string>
#include <unordered_map>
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
  std::vector<const Node*> nodes;              // One for each op.
  std::unordered_map<std::string, int> reads;  // How often each variable is read or fetched, if at all.
};

// Keeps what the fetches demand: ops, their optional outputs, and their kernels.
Schedule TrimToDemand(const Graph& graph);

}  // namespace scull::internal
