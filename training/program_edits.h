#pragma once

#include <string>
#include <vector>

#include "scull/program.h"

// Small questions about, and additions to, the programs that are trained.
namespace scull::internal {

// Appends an op, and returns the new variable in its output slot `slot`.
std::string Call(Program& program, const std::string& type, SlotMap inputs, AttributeMap attrs = {},
                 const std::string& slot = "Out");

// The last op that writes the variable, after going back over mere copies of it. Null for a feed or
// parameter.
const Op* FindSource(const Program& program, const std::string& name);

// What the shape rules make of the variable.
TensorType InferTypeOf(const Program& program, const std::string& name);

bool HasUpdateOps(const Program& program);
// The parameters that some op writes.
std::vector<std::string> FindAssignedParameters(const Program& program);

// Without gradient and update ops, and without the parameters and fetches that only those need. Feeds are
// listed even if the program only implies them. If no fetch is left, it fetches `fallback`.
Program ForwardPart(Program program, const std::string& fallback);

}  // namespace scull::internal
