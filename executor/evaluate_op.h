#pragma once

#include <optional>

#include "scull/program.h"

namespace scull::internal {

// Runs one op on the CPU, now. `inputs` has the values of its input variables, and the result has those of
// its outputs. Nothing if the op draws random numbers, or if an output would take more than `most_bytes`.
std::optional<TensorMap> EvaluateOp(const Op& op, TensorMap inputs, size_t most_bytes = SIZE_MAX);

}  // namespace scull::internal
