#pragma once

#include <string>
#include <vector>

#include "scull/program.h"

// Which parameters are trained, and their gradients.
namespace scull::internal {

// The parameters of floats that a gradient can flow to from the loss.
std::vector<std::string> FindReachedParameters(const Program& program, const std::string& loss);

// The parameters that match the patterns. Throws Error for a pattern that matches none.
std::vector<std::string> FindFrozen(const Program& program, const std::vector<std::string>& patterns);

struct Gradient {
  std::string parameter;
  std::string name;
};

// Appends the backward pass to each parameter that reaches the loss, unless it is frozen or the program stops
// its gradient. Throws Error if there is none.
std::vector<Gradient> AppendParameterGradients(Program& program, const std::string& loss,
                                               const std::vector<std::string>& frozen);

}  // namespace scull::internal
