#include <csignal>
#include <nlohmann/json.hpp>

#include "distributed/ranks.h"
#include "formats/output_file.h"
#include "framework/messages.h"
#include "scull/model_io.h"
#include "tools/cli/destinations.h"
#include "tools/cli/flags.h"
#include "tools/cli/objective_flags.h"
#include "tools/cli/output.h"
#include "tools/cli/progress.h"
#include "tools/cli/ranks.h"
#include "tools/cli/step_log.h"
#include "training/checkpoint.h"
#include "training/checkpointer.h"
#include "training/optimizer.h"

namespace scull::cli {
namespace {

volatile std::sig_atomic_t is_interrupted = 0;

// The first signal lets the step end and be saved. A second one acts as it normally does.
void StopGentlyOnSignals() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { is_interrupted = 1; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // Unless under nohup.
}

std::optional<OptimizerOptions> ChosenOptimizer() {
  constexpr std::array kFlags{"optimizer", "lr",        "schedule",     "lr-decay",
                              "warmup",    "clip-norm", "weight-decay", "freeze"};
  if (std::ranges::none_of(kFlags, IsGiven)) return std::nullopt;
  OptimizerOptions options{
      .name = IsGiven("optimizer") ? FLAGS_optimizer : "",
      .learning_rate = IsGiven("lr") ? std::optional(FLAGS_lr) : std::nullopt,
      .schedule = Choose<Schedule>("schedule", {{"constant", Schedule::kConstant},
                                                {"linear", Schedule::kLinear},
                                                {"cosine", Schedule::kCosine},
                                                {"exponential", Schedule::kExponential}}),
      .decay = FLAGS_lr_decay,
      .warmup_steps = FLAGS_warmup,
      .clip_norm = FLAGS_clip_norm,
      .weight_decay = FLAGS_weight_decay,
      .freeze = ListOf("freeze")};
  if (IsGiven("lr-decay") && options.schedule != Schedule::kExponential)
    throw UsageError("--lr-decay belongs to --schedule exponential");
  try {
    internal::CheckOptions(options);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  return options;
}

TrainerOptions ChosenTraining() {
  RequireFlag("data");
  RequireModelOut();
  if (!IsGiven("loss") && !IsGiven("attach"))
    throw UsageError("--loss is missing; or add a loss with --attach");
  return {.objective = ChosenObjective(),
          .optimizer = ChosenOptimizer(),
          .startup = IsGiven("startup") ? std::optional(LoadProgram(FLAGS_startup)) : std::nullopt,
          .batch = FLAGS_batch,
          .epochs = IsGiven("epochs") ? std::optional(FLAGS_epochs) : std::nullopt,
          .steps = IsGiven("steps") ? std::optional(FLAGS_steps) : std::nullopt,
          .shuffle = FLAGS_shuffle,
          .seed = FLAGS_seed,
          .checkpoint = FLAGS_checkpoint,
          .threads = ChosenThreadsOfRank(),
          .device = ChosenDevice(),
          .allow_tf32 = FLAGS_tf32,
          .on_warning = IsFirstRank() ? Warn : WarningHandler()};
}

struct Job {
  std::optional<Scores> Score() const {
    if (!IsGiven("eval")) return std::nullopt;
    return Concerning("--eval", [&] { return Evaluate(trainer.Export(), held_out, ChosenEvaluation()); });
  }

  Trainer trainer;
  TensorMap held_out;
};

// Better to find out now, and not after the work, that the saving cannot be done.
void CheckDestinations(const Model& model, const std::string& path, const Trainer& trainer) {
  const std::vector<std::filesystem::path> files =
      CheckModelOutput(model, path, /*weights_will_change=*/true);
  uint64_t least_bytes = 0;
  for (const std::string& name : trainer.trained_parameters()) {
    if (model.parameters.contains(name)) least_bytes += model.parameters.at(name).byte_size();
  }
  internal::CheckCanWrite(files.back(), least_bytes);
  if (IsGiven("log")) CheckIsNoInput("log", FLAGS_log);
  CheckIsApart("log", "out", files);
  if (IsGiven("checkpoint")) CheckIsApart("log", "checkpoint", {internal::CheckpointFile(FLAGS_checkpoint)});
}

// The trainer has copies of what it changes, so the model need not stay in memory beside it.
Job SetUp(const std::string& path) {
  const TrainerOptions options = ChosenTraining();
  const Model model = LoadModel(path, {.parameter_file = FLAGS_params, .require_parameters = false});
  const TensorMap data = ReadData("data", model.program, options.objective);
  TensorMap held_out = IsGiven("eval") ? ReadData("eval", model.program, options.objective) : TensorMap();
  Trainer trainer = Concerning(path, [&] { return Trainer(model, data, options); });
  if (IsFirstRank()) CheckDestinations(model, path, trainer);
  return {std::move(trainer), std::move(held_out)};
}

void ListParameters(const Trainer& trainer) {
  constexpr size_t kMostListed = 12;
  const std::span names = trainer.trained_parameters();
  Print(Format("training {} parameter{}: {}{}\n", names.size(), names.size() == 1 ? "" : "s",
               Join(names.first(std::min(names.size(), kMostListed))),
               names.size() > kMostListed ? ", ..." : ""));
}

// Rank 0's, for each step.
Json DescribeTraffic(internal::Ranks& ranks) {
  const internal::Traffic& traffic = ranks.traffic();
  const auto steps = static_cast<double>(traffic.steps);
  return {{"bytes_per_step", static_cast<double>(traffic.bytes) / steps},
          {"hidden_share", static_cast<double>(traffic.hidden_bytes) / static_cast<double>(traffic.bytes)},
          {"seconds_per_step", traffic.seconds / steps}};
}

// All that the command prints and writes.
class Reporter {
 public:
  Reporter(const Trainer& trainer, const std::optional<Scores>& first_scores)
      : trainer_(trainer),
        resumed_after_(trainer.steps_done()),
        log_(FLAGS_log, resumed_after_),
        summary_{{"parameters", trainer.trained_parameters()}},
        progress_(trainer.steps_done(), trainer.total_steps(), /*prints_lines=*/!FLAGS_json) {
    if (first_scores) summary_["eval"] = *first_scores;
    if (resumed_after_ > 0 && !FLAGS_json) Print(Format("resuming after step {}\n", resumed_after_));
    if (IsGiven("log") && internal::IsFile(FLAGS_log) && log_.last_step() == resumed_after_ - 1)
      LogLastSavedStep(first_scores);
  }

  void BeginRecord(const StepReport& step) {
    record_ = {{"step", step.step},
               {"epoch", step.epoch},
               {"loss", step.loss},
               {"seconds", log_.last_seconds() + progress_.seconds()}};
    summary_["learning_rate"] = record_["learning_rate"] = trainer_.learning_rate();
    if (step.step == resumed_after_ + 1 && !FLAGS_json) ListParameters(trainer_);
    progress_.Add(step, trainer_.learning_rate());
  }

  void EndEpoch(const std::optional<Scores>& scores) {
    if (scores) summary_["eval"] = record_["eval"] = *scores;
    summary_["loss"] = progress_.loss();
    progress_.EndEpoch(SpellScores(scores.value_or(Scores())));
  }

  void EndRecord() { log_.Write(record_); }

  void Finish() {
    const std::string file = SaveModel(trainer_.Export(), FLAGS_out).string();
    summary_.update({{"steps", trainer_.steps_done()}, {"seconds", progress_.seconds()}, {"model", file}});
    if (internal::Ranks& ranks = internal::Ranks::Launched(); ranks.traffic().steps > 0)
      summary_.update({{"ranks", ranks.size()}, {"communication", DescribeTraffic(ranks)}});
    FLAGS_json ? PrintJson(summary_) : Print(Format("wrote {}\n", file));
    log_.Finish();
  }

 private:
  // A step is saved before it is logged, and the run was killed in between.
  void LogLastSavedStep(const std::optional<Scores>& scores) {
    const std::optional<StepReport> step = internal::LoadLastStep(FLAGS_checkpoint);
    if (!step) return;
    Json record{
        {"step", step->step}, {"epoch", step->epoch}, {"loss", step->loss}, {"seconds", log_.last_seconds()}};
    if (scores) record["eval"] = *scores;
    log_.Write(record);
  }

  const Trainer& trainer_;
  const int64_t resumed_after_;
  StepLog log_;
  Json summary_;
  Json record_;
  Progress progress_;
};

void Train(const Operands& operands) {
  StopGentlyOnSignals();
  Job job = SetUp(ModelOperand(operands));
  Trainer& trainer = job.trainer;
  const std::optional<Scores> first_scores = job.Score();  // It shows at once if the scoring cannot be done.
  std::optional<Reporter> reporter;
  if (IsFirstRank()) reporter.emplace(trainer, first_scores);
  const auto on_step = [&](const StepReport& step) {
    if (reporter) reporter->BeginRecord(step);
    if (step.ends_epoch || step.step == trainer.total_steps()) {
      const std::optional<Scores> scores = job.Score();
      if (reporter) reporter->EndEpoch(scores);
    }
    if (reporter) reporter->EndRecord();
    return is_interrupted == 0;
  };
  try {
    trainer.Train(on_step);
  } catch (const internal::CheckpointNotSaved&) {
    if (reporter && trainer.steps_done() == trainer.total_steps()) reporter->Finish();
    throw;
  }
  SCULL_CHECK(trainer.steps_done() == trainer.total_steps(), "interrupted after step {} of {}. {}",
              trainer.steps_done(), trainer.total_steps(),
              IsGiven("checkpoint") ? "The same command goes on from there"
                                    : "Nothing is saved without --checkpoint");
  if (reporter) reporter->Finish();
}

}  // namespace

Command TrainCommand() {
  return {"train",
          "MODEL --data FILE (--loss VAR | --attach KIND) --out DIR",
          "Trains a model, and writes it in test mode.\n"
          "A program that has optimizer ops keeps them. Any other gets them from scull.",
          "scull train cnn --data train.npz --loss loss --batch 50 --epochs 5 --out trained",
          {"data",     "out",        "loss",   "attach",    "to",           "label",     "startup",
           "batch",    "epochs",     "steps",  "shuffle",   "seed",         "optimizer", "lr",
           "schedule", "lr-decay",   "warmup", "clip-norm", "weight-decay", "freeze",    "eval",
           "log",      "checkpoint", "params", "isa",       "tf32"},
          [](const Operands& operands) { return RunOnAllRanks([&] { Train(operands); }); }};
}

}  // namespace scull::cli
