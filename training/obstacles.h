#pragma once

#include <string>
#include <vector>

#include "scull/program.h"

namespace scull::internal {

// All that keeps a loss on the program's fetches from training its weights. It needs none of their values.
std::vector<std::string> FindObstaclesToTraining(const Program& program);

}  // namespace scull::internal
