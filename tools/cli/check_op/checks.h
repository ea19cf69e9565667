#pragma once

#include <stdexcept>

#include "tools/cli/check_op/op_call.h"

// Each check returns if the op passes, and throws Error if it fails.
namespace scull::cli {

// Thrown by a check that has nothing to check.
class NotApplicable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What the shape rule says before a run, with and without the inputs' sizes, holds in the run.
void CheckShapeRule(const OpCall& call, std::mt19937_64& random);
// Each CPU kernel, also of the gradient, fills the outputs that the rule sized, and writes nothing else.
void CheckWrites(const OpCall& call, std::mt19937_64& random);
// The kernel of the highest priority, on several threads, against that of the lowest on one.
void CheckTunedKernel(const OpCall& call, std::mt19937_64& random);
// Against finite differences.
void CheckGradients(const OpCall& call, std::mt19937_64& random);
void CheckSecondGradients(const OpCall& call, std::mt19937_64& random);
// The outputs and their gradients, against the CPU's.
void CheckCuda(const OpCall& call, std::mt19937_64& random);

}  // namespace scull::cli
