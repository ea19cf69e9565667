#include "scull/trainer.h"

#include <cmath>
#include <mutex>

#include "executor/passes/pass.h"
#include "executor/runner.h"
#include "formats/parameter_file.h"
#include "framework/elements.h"
#include "framework/messages.h"
#include "framework/tensor_copy.h"
#include "training/checkpointer.h"
#include "training/data_set.h"
#include "training/diagnosis.h"
#include "training/program_edits.h"
#include "training/schedule.h"
#include "training/shared_training.h"
#include "training/training_program.h"

namespace scull {
namespace {

const TrainerOptions& Checked(const TrainerOptions& options) {
  SCULL_CHECK(options.batch >= 1, "the batch size must be at least 1, but is {}", options.batch);
  SCULL_CHECK(options.epochs.value_or(0) >= 0 && options.steps.value_or(0) >= 0,
              "the numbers of epochs and steps must not be negative");
  return options;
}

}  // namespace

class Trainer::State {
 public:
  State(const Model& model, const TensorMap& data, const TrainerOptions& options, internal::Ranks& ranks,
        std::shared_ptr<internal::MemoryBudget> budget)
      : options_(Checked(options)),
        budget_(std::move(budget)),
        ranks_(ranks),
        program_(model, data, options),
        states_(internal::FindAssignedParameters(program_.model.program)),
        checkpointer_(model, data, options, ranks),
        steps_done_(checkpointer_.Resume(program_.model.parameters)) {
    if (steps_done_ > 0) AllowForStrayedParameters(model, data);
    Compile(data);
    schedule_ = std::make_unique<internal::StepSchedule>(options, data_->size());
    SCULL_CHECK(steps_done_ <= total_steps(),
                "the checkpoint in {} has {} steps, which is more than the {} asked for",
                options.checkpoint.string(), steps_done_, total_steps());
    // The trial's feeds include the learning rate, which needs the schedule.
    if (is_shared() && rank() == 0)
      internal::CheckLossDivides(program_, internal::FindLossReduction(program_), data_->size(),
                                 NamedFeeds());
  }

  const std::vector<std::string>& trained_parameters() const { return program_.trained; }
  int64_t steps_done() const { return steps_done_; }
  int64_t total_steps() const { return schedule_->total_steps(); }
  double learning_rate() const { return learning_rate_; }
  int rank() const { return ranks_.rank(); }

  void Train(const std::function<bool(const StepReport&)>& on_step, const RunOptions& limits) {
    ranks_.Together("the start of training", [&] { CheckWeightsAreWhole(); });
    for (bool goes_on = true; goes_on && steps_done_ < total_steps();) {
      // A rank that left a step after its last exchange would miss an update that the others make.
      const StepReport report = Step(is_shared() ? RunOptions() : limits);
      checkpointer_.Record(report);
      if (report.ends_epoch && !options_.checkpoint.empty()) Secure();
      goes_on = ranks_.AllAgree("the next step", [&] {
        if (on_step && !on_step(report)) return false;
        if (is_shared() && steps_done_ < total_steps()) internal::StopIfReached(limits);
        return true;
      });
    }
    Secure();
    checkpointer_.CheckIsSaved();
  }

  Model Export() const {
    CheckWeightsAreWhole();
    Model model{program_.exported};
    TensorMap values = MeasureStatistics();
    values.insert(program_.model.parameters.begin(), program_.model.parameters.end());
    for (const auto& [name, type] : internal::ListParameters(model.program))
      model.parameters[name] = internal::CopyTo(Device::kCpu, values.at(name));
    return model;
  }

 private:
  bool is_shared() const { return ranks_.size() > 1; }

  void CheckWeightsAreWhole() const {
    SCULL_CHECK(!runner_->has_torn_states(), "step {} failed with only some of the weights updated{}",
                steps_done_ + 1, checkpointer_.MentionCheckpoint());
  }

  // The checkpoint's run may have changed what this one leaves alone, as it did not know the model's marks.
  // The other weights have adapted to those values, so they stay. Statistics that have moved must go on
  // learning, since they lag.
  void AllowForStrayedParameters(const Model& model, const TensorMap& data) {
    const std::vector<std::string> thawed = program_.FindStrayed(model);
    if (thawed.empty()) return;
    TrainerOptions quiet = options_;
    quiet.on_warning = {};
    TensorMap resumed = std::move(program_.model.parameters);
    program_ = internal::TrainingProgram(model, data, quiet, thawed);
    program_.model.parameters = std::move(resumed);
    if (const auto strayed = program_.FindStrayed(model); !strayed.empty() && options_.on_warning) {
      options_.on_warning(Format(
          "the checkpoint's run has trained {}, which are constant or frozen. From here on they keep the "
          "checkpoint's values. To have the model's, start afresh",
          internal::ListSome(strayed)));
    }
  }

  // Spread over the first epoch, from its first step on. Among ranks they are divided as in training, but one
  // rank takes all parts, since it may be the only one that exports.
  std::vector<std::vector<int64_t>> SampleBatches() const {
    constexpr int64_t kMostBatches = 200;
    constexpr int64_t kFewestExamples = 1024;  // Those of a few steps would make noisy statistics.
    const int64_t steps = schedule_->steps_per_epoch();
    const int64_t count = std::min({steps, std::max(steps_done_, (kFewestExamples - 1) / options_.batch + 1),
                                    std::max<int64_t>(kMostBatches / ranks_.size(), 1)});
    internal::StepSchedule schedule(options_, data_->size());
    std::vector<std::vector<int64_t>> batches;
    for (int64_t i = 0; i < count; ++i) {
      for (int taker = 0; taker < ranks_.size(); ++taker) {
        const auto share = data_->ShareOf(schedule.Examples(i * steps / count), taker, ranks_.size());
        if (!share.empty()) batches.emplace_back(share.begin(), share.end());
      }
    }
    return batches;
  }

  // The trainer's own moving averages stay as they are, so exporting has no effect on the run.
  TensorMap MeasureStatistics() const {
    const std::scoped_lock lock(measuring_);
    if (!program_.statistics.has_layers() || measured_after_ == steps_done_) return measured_;
    runner_->Trim();  // Its buffers make room for these.
    measured_ = Concerning("batch_norm's statistics", [&] {
      return program_.statistics.Measure(program_.model.parameters, SampleBatches(), NamedFeeds(),
                                         options_.device,
                                         {.threads = options_.threads,
                                          .allow_tf32 = options_.allow_tf32,
                                          .max_memory = options_.max_memory});
    });
    measured_after_ = steps_done_;
    return measured_;
  }

  void Compile(const TensorMap& data) {
    TensorMap& parameters = program_.model.parameters;
    std::vector<Tensor> state_values;
    state_values.reserve(states_.size());
    for (const std::string& name : states_)  // The caller's weights stay as they are.
      state_values.push_back(parameters.at(name) = internal::CopyTo(options_.device, parameters.at(name)));
    internal::Tuning tuning{.states = states_};
    internal::Reduction reduction;
    if (is_shared()) {
      reduction = internal::FindLossReduction(program_);
      using Kind = internal::Reduction::Kind;
      const bool adds_up = reduction.kind == Kind::kSum || reduction.kind == Kind::kQuotient;
      exchange_ = std::make_unique<internal::Exchange>(ranks_, adds_up);
      tuning.first_pass = [&](internal::Graph& graph) {
        internal::InsertCollectives(graph, internal::DescribeSharedStep(program_, reduction, rank()),
                                    *exchange_);
      };
    }
    std::vector<std::string> fetches{program_.loss};
    if (!program_.own_rate.variable.empty() && !program_.own_rate.value)
      fetches.push_back(program_.own_rate.variable);
    const auto plan = internal::Compile(
        program_.model, {.fetches = fetches, .device = options_.device, .on_warning = options_.on_warning},
        tuning);
    runner_ = std::make_unique<internal::Runner>(
        plan, SessionOptions{.threads = options_.threads, .allow_tf32 = options_.allow_tf32}, state_values);
    data_ = std::make_unique<internal::DataSet>(*plan, plan->feeds.size() - (program_.optimizer ? 1 : 0),
                                                data, options_.on_warning);
    // An observer would make a GPU wait after each op.
    if (is_shared() && options_.device == Device::kCpu)
      runner_->Observe([this](size_t, const internal::BoundOp& op) { exchange_->Advance(*op.info); });
  }

  void Secure() { checkpointer_.Secure(steps_done_, program_.model.parameters, states_); }

  std::vector<Tensor> FeedsFor(std::span<const int64_t> examples) const {
    std::vector<Tensor> feeds = data_->Gather(examples);
    if (program_.optimizer)
      feeds.push_back(Tensor::From<double>({schedule_->LearningRate(*program_.optimizer, steps_done_)}, {1}));
    return feeds;
  }

  internal::BatchFeeds NamedFeeds() const {
    return [this](std::span<const int64_t> examples) {
      TensorMap named;
      for (Tensor& feed : FeedsFor(examples))
        named.emplace(runner_->plan().feed_names[named.size()], std::move(feed));
      return named;
    };
  }

  // Returns false if the update was refused for a cause that is not in this rank's examples. Throws Error
  // otherwise.
  bool RunShare(std::span<const int64_t> batch, const RunOptions& limits) {
    const std::span<const int64_t> share = data_->ShareOf(batch, rank(), ranks_.size());
    // Not every op takes an empty batch, so a rank that gets nothing runs an example that does not count.
    const std::span<const int64_t> examples = share.empty() ? batch.first(1) : share;
    const uint64_t seed = schedule_->RandomSeed(steps_done_, rank());
    const auto run = [&] { runner_->Run(FeedsFor(examples), fetches_); };
    try {
      runner_->Seed(seed);
      runner_->Limit(limits);
      exchange_ ? exchange_->Step(/*is_idle=*/share.empty(), run) : run();
      return true;
    } catch (const internal::OtherRankFailed&) {
      return false;
    } catch (const internal::NotFinite&) {
      if (exchange_ && exchange_->weight() == 0 && rank() != 0) return false;
      const std::string cause =
          internal::ExplainNotFinite(program_.model, program_.loss, NamedFeeds()(examples), seed);
      if (cause.empty()) return false;
      Fail("step {}: {}{}{}", steps_done_ + 1, cause, internal::PointAtNotFinite(examples, NamedFeeds()),
           checkpointer_.MentionCheckpoint());
    } catch (const Interrupted&) {
      throw;
    } catch (const Error& error) {
      const bool is_lack_of_memory = dynamic_cast<const OutOfMemory*>(&error) != nullptr;
      if (is_lack_of_memory || runner_->has_torn_states() || !ranks_.are_in_step())
        Rephrase(error,
                 Format("step {}: {}{}", steps_done_ + 1, error.what(), checkpointer_.MentionCheckpoint()));
      Fail("step {}: {}", steps_done_ + 1,
           internal::BlameExample(program_.model, program_.loss, examples, NamedFeeds(), error.what(),
                                  limits));
    }
  }

  // Of the step that has just run.
  double FindLearningRate() const {
    if (program_.optimizer) return schedule_->LearningRate(*program_.optimizer, steps_done_);
    const bool is_fetched = fetches_.size() > 1 && fetches_[1].size() == 1;
    return is_fetched ? static_cast<double>(ReadElement(fetches_[1], 0))
                      : program_.own_rate.value.value_or(NAN);
  }

  StepReport Step(const RunOptions& limits) {
    const internal::MemoryBudget::Scope scope(budget_.get());
    const std::span<const int64_t> examples = schedule_->Examples(steps_done_);
    if (!ranks_.AllAgree("the end of a step", [&] { return RunShare(examples, limits); })) {
      Fail("step {}: {}{}{}", steps_done_ + 1, internal::kBadGradient,
           internal::PointAtNotFinite(examples, NamedFeeds()), checkpointer_.MentionCheckpoint());
    }
    learning_rate_ = FindLearningRate();
    const int64_t epoch = steps_done_++ / schedule_->steps_per_epoch() + 1;
    return {steps_done_, epoch, std::ssize(examples), static_cast<double>(ReadElement(fetches_[0], 0)),
            steps_done_ % schedule_->steps_per_epoch() == 0};
  }

  const TrainerOptions options_;
  const std::shared_ptr<internal::MemoryBudget> budget_;  // Null if there is no limit.
  internal::Ranks& ranks_;
  internal::TrainingProgram program_;  // Its parameters are the current ones.
  const std::vector<std::string> states_;
  internal::Checkpointer checkpointer_;
  int64_t steps_done_;
  std::unique_ptr<internal::Exchange> exchange_;  // Null unless ranks share the batches.
  std::unique_ptr<internal::Runner> runner_;
  std::unique_ptr<internal::DataSet> data_;
  std::unique_ptr<internal::StepSchedule> schedule_;
  std::vector<Tensor> fetches_;
  double learning_rate_ = NAN;
  mutable std::mutex measuring_;
  mutable TensorMap measured_;
  mutable int64_t measured_after_ = 0;  // So many steps.
};

Trainer::Trainer(const Model& model, const TensorMap& data, const TrainerOptions& options) {
  internal::Ranks& ranks = options.distributed ? internal::Ranks::Joined() : internal::Ranks::Alone();
  const auto budget = internal::MemoryBudget::For(options.max_memory);
  const internal::MemoryBudget::Scope scope(budget.get());
  ranks.Together("the trainer's set-up", [&] {
    state_ =
        ReportingLackOfMemory([&] { return std::make_unique<State>(model, data, options, ranks, budget); });
  });
}
Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

void Trainer::Train(const std::function<bool(const StepReport&)>& on_step, const RunOptions& limits) {
  ReportingLackOfMemory([&] { state_->Train(on_step, limits); });
}
const std::vector<std::string>& Trainer::trained_parameters() const { return state_->trained_parameters(); }
int64_t Trainer::steps_done() const { return state_->steps_done(); }
int64_t Trainer::total_steps() const { return state_->total_steps(); }
double Trainer::learning_rate() const { return state_->learning_rate(); }
int Trainer::rank() const { return state_->rank(); }
Model Trainer::Export() const {
  return ReportingLackOfMemory([&] { return state_->Export(); });
}

}  // namespace scull
