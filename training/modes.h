#pragma once

#include <string>
#include <vector>

#include "scull/program.h"

namespace scull::internal {

// Dropout keeps all elements, and batch_norm uses its stored statistics.
void SwitchToTestMode(Program& program);
// Whether it has such ops, and all are in test mode.
bool IsInTestMode(const Program& program);
void SwitchToTrainingMode(Program& program);

// A batch_norm whose mean is one of these parameters uses its stored statistics, and leaves them as they are.
void FreezeStatistics(Program& program, const std::vector<std::string>& frozen);

}  // namespace scull::internal
