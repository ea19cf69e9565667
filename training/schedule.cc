#include "training/schedule.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "framework/split_mix.h"
#include "training/optimizer.h"

namespace scull::internal {
namespace {

int64_t Horizon(const TrainerOptions& options, int64_t steps_per_epoch) {
  if (!options.epochs) return options.steps.value_or(steps_per_epoch);
  return std::min(*options.epochs, std::numeric_limits<int64_t>::max() / steps_per_epoch) * steps_per_epoch;
}

}  // namespace

// Not std::shuffle, whose order differs between standard libraries.
void Shuffle(std::vector<int64_t>& order, uint64_t seed) {
  for (size_t left = order.size(); left > 1; --left)
    std::swap(order[left - 1], order[SplitMix(seed, left) % left]);
}

StepSchedule::StepSchedule(const TrainerOptions& options, int64_t examples)
    : seed_(options.seed),
      shuffles_(options.shuffle),
      batch_(options.batch),
      steps_per_epoch_((examples - 1) / batch_ + 1),
      horizon_(Horizon(options, steps_per_epoch_)),
      total_steps_(std::min(horizon_, options.steps.value_or(horizon_))),
      order_(examples) {}

std::span<const int64_t> StepSchedule::Examples(int64_t step) {
  if (const int64_t epoch = step / steps_per_epoch_; epoch != ordered_epoch_) {
    std::iota(order_.begin(), order_.end(), int64_t{0});
    if (shuffles_) Shuffle(order_, SplitMix(SplitMix(~seed_, 0), epoch));
    ordered_epoch_ = epoch;
  }
  const int64_t first = step % steps_per_epoch_ * batch_;
  return std::span(order_).subspan(first, std::min(batch_, std::ssize(order_) - first));
}

uint64_t StepSchedule::RandomSeed(int64_t step, int rank) const {
  return SplitMix(SplitMix(~seed_, 1 + rank), step);
}

double StepSchedule::LearningRate(const OptimizerOptions& optimizer, int64_t step) const {
  const double rate = optimizer.learning_rate.value_or(kDefaultLearningRate);
  const int64_t warmup = optimizer.warmup_steps;
  if (step < warmup) return rate * static_cast<double>(step + 1) / static_cast<double>(warmup);
  const double progress = static_cast<double>(step - warmup) / static_cast<double>(horizon_ - warmup);
  const int64_t epochs_done = step / steps_per_epoch_;
  switch (optimizer.schedule) {
    case Schedule::kLinear: return rate * (1 - progress);
    case Schedule::kCosine: return rate * (1 + std::cos(std::numbers::pi * progress)) / 2;
    case Schedule::kExponential: return rate * std::pow(optimizer.decay, epochs_done);
    default: return rate;
  }
}

}  // namespace scull::internal
