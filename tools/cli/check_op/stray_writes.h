#pragma once

#include <string>

#include "tools/cli/check_op/op_call.h"

namespace scull::cli {

// Runs each CPU kernel between margins. Empty if all fill the outputs that the shape rule sized and write
// nothing else; otherwise the first fault, in words. Throws Error if the op refuses the call.
std::string FindStrayWrites(const OpCall& call);

}  // namespace scull::cli
