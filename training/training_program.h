#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scull/trainer.h"

namespace scull::internal {

// A user's model, made into one that takes a step of training each time it runs.
struct TrainingProgram {
  TrainingProgram(const Model& given, const TensorMap& data, const TrainerOptions& options);

  Program exported;  // The forward part, in test mode.
  Model model;
  std::string loss;
  std::vector<std::string> trained;           // The parameters that have an update op.
  std::optional<OptimizerOptions> optimizer;  // Empty if the program brought its own updates.
};

}  // namespace scull::internal
