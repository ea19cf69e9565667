#pragma once

#include <string>

#include "scull/trainer.h"

// For programs that bring their own gradient and update ops.
namespace scull::internal {

// Respells what older versions of Paddle wrote in another way.
void ModernizeUpdates(Program& program, const std::string& loss);

// Throws Error if the options ask for more than a learning rate and its schedule.
void CheckFitsOwnUpdates(const Program& program, const OptimizerOptions& options);

// Reading a JSON program leaves out its backward pass, which this puts back.
void DeriveOwnGradients(Program& program, const std::string& loss);

}  // namespace scull::internal
