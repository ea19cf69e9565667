#pragma once

#include <cstdint>

#include "framework/graph/graph.h"

namespace scull::internal {

// Runs a node whose inputs are all constant, on the CPU and now. Returns a tensor for each of outputs.all(),
// or none if the op draws random numbers, fails, or has an output of more than `most_bytes`.
std::vector<Tensor> TryToEvaluate(const Node& node, size_t most_bytes = SIZE_MAX);

}  // namespace scull::internal
