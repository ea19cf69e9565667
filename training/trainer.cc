#include "scull/trainer.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "executor/passes/passes.h"
#include "executor/runner.h"
#include "formats/files.h"
#include "formats/parameter_file.h"
#include "framework/elements.h"
#include "framework/split_mix.h"
#include "training/checkpoint.h"
#include "training/data_set.h"
#include "training/diagnosis.h"
#include "training/optimizer.h"
#include "training/program_edits.h"
#include "training/training_program.h"

namespace scull {
namespace {

// Each epoch's order and each step's dropout follow from the seed and their number alone, so a checkpoint
// needs no random state.
uint64_t EpochSeed(uint64_t seed, int64_t epoch) { return SplitMix(SplitMix(~seed, 0), epoch); }
uint64_t StepSeed(uint64_t seed, int64_t step) { return SplitMix(SplitMix(~seed, 1), step); }

// Not std::shuffle, whose order differs between standard libraries.
void Shuffle(std::vector<int64_t>& order, uint64_t seed) {
  for (size_t left = order.size(); left > 1; --left)
    std::swap(order[left - 1], order[SplitMix(seed, left) % left]);
}

Tensor CopyTo(Device device, const Tensor& tensor) {
  if (tensor.device() != device) return tensor.To(device);
  const Tensor on_host = tensor.To(Device::kCpu);
  if (device != Device::kCpu) return on_host.To(device);
  Tensor copy = Tensor::Uninitialized(tensor.type());
  std::copy_n(tensor.bytes(), tensor.byte_size(), copy.bytes());
  return copy;
}

const TrainerOptions& Checked(const TrainerOptions& options) {
  SCULL_CHECK(options.batch >= 1, "the batch size must be at least 1, but is {}", options.batch);
  SCULL_CHECK(options.epochs.value_or(0) >= 0 && options.steps.value_or(0) >= 0,
              "the numbers of epochs and steps must not be negative");
  return options;
}

}  // namespace

class Trainer::State {
 public:
  State(const Model& model, const TensorMap& data, const TrainerOptions& options)
      : options_(Checked(options)),
        program_(model, data, options),
        states_(internal::FindAssignedParameters(program_.model.program)) {
    if (!options.checkpoint.empty()) Resume(internal::Identify(model, data, options));
    TensorMap& parameters = program_.model.parameters;
    std::vector<Tensor> state_values;
    state_values.reserve(states_.size());
    for (const std::string& name : states_)  // The caller's weights stay as they are.
      state_values.push_back(parameters.at(name) = CopyTo(options.device, parameters.at(name)));
    const auto plan = internal::Compile(
        program_.model,
        {.fetches = {program_.loss}, .device = options.device, .on_warning = options.on_warning},
        {.states = states_});
    runner_ = std::make_unique<internal::Runner>(
        plan, SessionOptions{.threads = options.threads, .allow_tf32 = options.allow_tf32}, state_values);
    data_ = std::make_unique<internal::DataSet>(*plan, plan->feeds.size() - (program_.optimizer ? 1 : 0),
                                                data, options.on_warning);
    steps_per_epoch_ = (data_->size() - 1) / options.batch + 1;
    const int64_t most_epochs = std::numeric_limits<int64_t>::max() / steps_per_epoch_;
    horizon_ = options.epochs ? std::min(*options.epochs, most_epochs) * steps_per_epoch_
                              : options.steps.value_or(steps_per_epoch_);
    SCULL_CHECK(steps_done_ <= total_steps(),
                "the checkpoint in {} has {} steps, which is more than the {} asked for",
                options.checkpoint.string(), steps_done_, total_steps());
  }

  const std::vector<std::string>& trained_parameters() const { return program_.trained; }
  int64_t steps_done() const { return steps_done_; }
  int64_t total_steps() const { return std::min(horizon_, options_.steps.value_or(horizon_)); }

  void Train(const std::function<bool(const StepReport&)>& on_step) {
    for (bool goes_on = true; goes_on && steps_done_ < total_steps();) {
      const StepReport report = Step();
      if (report.ends_epoch && !options_.checkpoint.empty()) Secure();
      goes_on = !on_step || on_step(report);
    }
    Secure();
  }

  Model Export() const {
    Model model{program_.exported};
    for (const auto& [name, type] : internal::ListParameters(model.program))
      model.parameters[name] = CopyTo(Device::kCpu, program_.model.parameters.at(name));
    return model;
  }

 private:
  void Resume(internal::Identity identity) {
    identity_ = std::move(identity);
    internal::MakeFolder(options_.checkpoint);
    if (auto checkpoint =
            internal::LoadCheckpoint(options_.checkpoint, identity_, program_.model.parameters)) {
      steps_secured_ = steps_done_ = checkpoint->steps_done;
      program_.model.parameters = std::move(checkpoint->parameters);
    }
  }

  std::string MentionCheckpoint() const {
    return options_.checkpoint.empty() || steps_secured_ == 0
               ? ""
               : Format(". The checkpoint of step {} is kept", steps_secured_);
  }

  // Checks the weights, which the last update may have spoiled, and saves them if there is a folder for that.
  void Secure() {
    if (steps_secured_ == steps_done_) return;
    for (const std::string& name : states_) {
      SCULL_CHECK(internal::IsFinite(program_.model.parameters.at(name)),
                  "step {}: its update left NaN or an infinity in '{}'. The learning rate may be too high{}",
                  steps_done_, name, MentionCheckpoint());
    }
    if (!options_.checkpoint.empty())
      internal::SaveCheckpoint(options_.checkpoint, identity_, {steps_done_, program_.model.parameters});
    steps_secured_ = steps_done_;
  }

  std::span<const int64_t> NextExamples() {
    const int64_t first = steps_done_ % steps_per_epoch_ * options_.batch;
    if (first == 0 || order_.empty()) {
      order_.resize(data_->size());
      std::iota(order_.begin(), order_.end(), 0);
      if (options_.shuffle) Shuffle(order_, EpochSeed(options_.seed, steps_done_ / steps_per_epoch_));
    }
    return std::span(order_).subspan(first, std::min(options_.batch, data_->size() - first));
  }

  std::vector<Tensor> FeedsFor(std::span<const int64_t> examples) const {
    std::vector<Tensor> feeds = data_->Gather(examples);
    if (program_.optimizer) {
      const double rate =
          internal::LearningRateAt(*program_.optimizer, steps_done_, steps_per_epoch_, horizon_);
      feeds.push_back(Tensor::From<double>({rate}, {1}));
    }
    return feeds;
  }

  TensorMap NamedFeedsFor(std::span<const int64_t> examples) const {
    TensorMap named;
    for (Tensor& feed : FeedsFor(examples))
      named.emplace(runner_->plan().feed_names[named.size()], std::move(feed));
    return named;
  }

  StepReport Step() {
    const std::span<const int64_t> examples = NextExamples();
    const uint64_t seed = StepSeed(options_.seed, steps_done_);
    const auto feeds_of = [&](int64_t example) { return NamedFeedsFor({&example, 1}); };
    try {
      runner_->Seed(seed);
      runner_->Run(FeedsFor(examples), fetches_);
    } catch (const internal::NotFinite&) {
      Fail("step {}: {}{}{}", steps_done_ + 1,
           internal::ExplainNotFinite(program_.model, program_.loss, NamedFeedsFor(examples), seed),
           internal::PointAtNotFinite(examples, feeds_of), MentionCheckpoint());
    } catch (const Error& error) {
      Fail("step {}: {}", steps_done_ + 1,
           internal::BlameExample(program_.model, program_.loss, examples, feeds_of, error.what()));
    }
    const int64_t epoch = steps_done_++ / steps_per_epoch_ + 1;
    return {steps_done_, epoch, std::ssize(examples), static_cast<double>(ReadElement(fetches_[0], 0)),
            steps_done_ % steps_per_epoch_ == 0};
  }

  const TrainerOptions options_;
  internal::TrainingProgram program_;  // Its parameters are the current ones.
  const std::vector<std::string> states_;
  internal::Identity identity_;
  std::unique_ptr<internal::Runner> runner_;
  std::unique_ptr<internal::DataSet> data_;
  std::vector<int64_t> order_;
  std::vector<Tensor> fetches_;
  int64_t steps_per_epoch_ = 0;
  int64_t horizon_ = 0;
  int64_t steps_done_ = 0;
  int64_t steps_secured_ = 0;
};

Trainer::Trainer(const Model& model, const TensorMap& data, const TrainerOptions& options)
    : state_(std::make_unique<State>(model, data, options)) {}
Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

void Trainer::Train(const std::function<bool(const StepReport&)>& on_step) { state_->Train(on_step); }
const std::vector<std::string>& Trainer::trained_parameters() const { return state_->trained_parameters(); }
int64_t Trainer::steps_done() const { return state_->steps_done(); }
int64_t Trainer::total_steps() const { return state_->total_steps(); }
Model Trainer::Export() const { return state_->Export(); }

}  // namespace scull
