#pragma once

#include <functional>

#include "scull/program.h"

namespace scull::internal {

// Whether it has a dropout or a batch_norm, and all are in test mode.
bool IsInTestMode(const Program& program);
void SwitchToTrainingMode(Program& program);

// Whether the op is a batch_norm that normalizes with each batch's statistics, and updates the stored ones.
bool LearnsStatistics(const Op& op);
// Each such op that `is_frozen` uses the stored statistics instead, and leaves them as they are.
void FreezeStatistics(Program& program, const std::function<bool(const Op&)>& is_frozen);

}  // namespace scull::internal
