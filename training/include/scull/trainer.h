#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scull/objective.h"
#include "scull/program.h"
#include "scull/session.h"

namespace scull {

// How the learning rate falls over the epochs. Linear and cosine end at 0.
enum class Schedule : uint8_t { kConstant, kLinear, kCosine, kExponential };

struct OptimizerOptions {
  // sgd, momentum, adagrad, adadelta, adam or adamw, each with Paddle's defaults. Empty means the program's
  // own if it has one, and else adam.
  std::string name{};
  // If not given, the program's own, or else 0.001, except that adagrad needs one.
  std::optional<double> learning_rate{};
  Schedule schedule = Schedule::kConstant;
  double decay = 0.9;  // For kExponential: the factor for each epoch.
  int64_t warmup_steps = 0;
  double clip_norm = 0;  // If positive, the gradients together are scaled down to this norm.
  // This times each parameter is added to its gradient, after clipping. adamw instead takes it, times the
  // learning rate, from each parameter but the biases and the norms' scales.
  double weight_decay = 0;
  // Shell patterns, such as "embedding*", of parameters that stay as they are.
  std::vector<std::string> freeze{};
  std::vector<std::string> only{};  // If there are such patterns, all parameters that match none stay too.
};

struct TrainerOptions {
  Objective objective{};
  // A program that has update ops of its own takes only the learning rate and its schedule. Any other gets
  // the defaults if this is empty.
  std::optional<OptimizerOptions> optimizer{};
  std::optional<Program> startup{};  // Initializes the parameters that the model has no values for.

  int64_t batch = 32;
  // Training ends with whichever of these comes first, or after one epoch if neither is given.
  std::optional<int64_t> epochs{};
  std::optional<int64_t> steps{};
  bool shuffle = true;
  uint64_t seed = 0;
  // A folder that gets a checkpoint after each epoch and when Train returns. One that is there is resumed.
  std::filesystem::path checkpoint{};

  int threads = 1;
  Device device = Device::kCpu;
  bool allow_tf32 = false;
  WarningHandler on_warning{};
  // Under mpirun, the ranks share each batch, and all must make the same calls. If false, each trains by
  // itself.
  bool distributed = true;
  // The trainer throws OutOfMemory, before it allocates, if its buffers, its copy of the weights and the
  // optimizer's state would take more bytes than this.
  std::optional<size_t> max_memory{};
};

struct StepReport {
  int64_t step;  // These two count from 1.
  int64_t epoch;
  int64_t examples;
  double loss;  // Before the update.
  bool ends_epoch;
};

// Trains a copy of a model. In `data`, an example is one outermost sequence of each tensor that has a LoD,
// and one row of each that has none. The same arguments give the same weights, bit for bit, however often
// training is stopped and resumed.
class Trainer {
 public:
  Trainer(const Model& model, const TensorMap& data, const TrainerOptions& options);
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  // Goes on to the end, or until `on_step` returns false. A step that fails, is interrupted, or whose loss or
  // gradients are not finite, throws Error and changes nothing. Should one fail among its updates, the
  // weights are lost, and this and Export throw from then on. Ranks look at `limits` only between steps.
  void Train(const std::function<bool(const StepReport&)>& on_step = {}, const RunOptions& limits = {});

  // Those that an optimizer updates.
  const std::vector<std::string>& trained_parameters() const;
  int64_t steps_done() const;
  int64_t total_steps() const;
  // That of the last step that this trainer took, or NaN before its first.
  double learning_rate() const;
  // Among the ranks that share the training, or else 0. All have the weights, so let one save them.
  int rank() const;

  // The forward program in test mode, with the model's feeds and fetches and a copy of the current weights.
  // The statistics of each batch_norm that trains are measured anew for those, on up to 200 batches.
  Model Export() const;

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace scull
