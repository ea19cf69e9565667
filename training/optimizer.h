#pragma once

#include <string>

#include "scull/trainer.h"

namespace scull::internal {

inline constexpr double kDefaultLearningRate = 0.001;

// Throws Error for a value that makes no sense.
void CheckOptions(const OptimizerOptions& options);

// Appends the backward pass and the update ops, and adds the optimizer's state to the parameters. The
// learning rate becomes the last feed, as one float64.
void AppendOptimizer(Model& model, const std::string& loss, const OptimizerOptions& options);

// `step` counts from 0, and `horizon` is the number of steps that a schedule is spread over.
double LearningRateAt(const OptimizerOptions& options, int64_t step, int64_t steps_per_epoch,
                      int64_t horizon);

}  // namespace scull::internal
