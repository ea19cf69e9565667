#pragma once

#include <string>

#include "scull/program.h"

// For programs that bring their own gradient and update ops.
namespace scull::internal {

// Respells what older versions of Paddle wrote in another way.
void ModernizeUpdates(Program& program, const std::string& loss);

// Throws Error if every learning rate is stored as 0 and never changes.
void CheckLearningRates(const Model& model);

}  // namespace scull::internal
