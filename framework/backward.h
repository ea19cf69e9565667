#pragma once

#include <string>
#include <vector>

#include "framework/gradients.h"
#include "scull/program.h"

namespace scull::internal {

// The variables in those slots that a gradient can flow through.
std::vector<std::string> Differentiable(const SlotMap& slots, const std::vector<SlotInfo>& schema);

// As the public function, which ignores the flag.
Program AppendBackward(Program program, const std::vector<std::string>& of,
                       const std::vector<std::string>& wrt, StopGradient stop_gradient);

}  // namespace scull::internal
