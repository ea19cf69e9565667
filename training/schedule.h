#pragma once

#include <span>
#include <vector>

#include "scull/trainer.h"

namespace scull::internal {

void Shuffle(std::vector<int64_t>& order, uint64_t seed);

// How many steps a training run has, and what each gets. All follows from the seed and the step's number,
// which counts from 0, so a checkpoint needs no random state.
class StepSchedule {
 public:
  StepSchedule(const TrainerOptions& options, int64_t examples);

  int64_t steps_per_epoch() const { return steps_per_epoch_; }
  int64_t total_steps() const { return total_steps_; }

  // Valid until the next call.
  std::span<const int64_t> Examples(int64_t step);
  uint64_t RandomSeed(int64_t step, int rank) const;
  double LearningRate(const OptimizerOptions& optimizer, int64_t step) const;

 private:
  uint64_t seed_;
  bool shuffles_;
  int64_t batch_;
  int64_t steps_per_epoch_;
  int64_t horizon_;  // The steps that the learning rate's schedule spans.
  int64_t total_steps_;
  std::vector<int64_t> order_;
  int64_t ordered_epoch_ = -1;
};

}  // namespace scull::internal
