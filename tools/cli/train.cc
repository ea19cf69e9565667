#include <csignal>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "formats/files.h"
#include "framework/text.h"
#include "scull/model_io.h"
#include "tools/cli/flags.h"
#include "tools/cli/objective_flags.h"
#include "tools/cli/output.h"
#include "tools/cli/progress.h"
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
      .name = FLAGS_optimizer,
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
  RequireFlag("out");
  for (const char* flag : {"data", "eval"}) {
    for (std::error_code absent; const std::string& file : ListOf(flag)) {
      if (std::filesystem::equivalent(file, FLAGS_log, absent))
        throw UsageError(Format("--log would replace the file of --{}", flag));
    }
  }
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
          .threads = ChosenThreads(),
          .device = ChosenDevice(),
          .allow_tf32 = FLAGS_tf32,
          .on_warning = Warn};
}

// Each line is written at once, so that the file can be followed, and survives a kill.
class StepLog {
 public:
  explicit StepLog(std::filesystem::path path) : path_(std::move(path)) {
    if (path_.empty()) return;
    if (path_.has_parent_path()) internal::MakeFolder(path_.parent_path());
    stream_.open(path_);
    Check();
  }

  void Write(const Json& record) {
    if (path_.empty()) return;
    stream_ << record.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
    Check();
  }

 private:
  void Check() const {
    SCULL_CHECK(stream_, "{}: cannot write it: {}", path_.string(), std::strerror(errno));
  }

  std::filesystem::path path_;
  std::ofstream stream_;
};

struct Job {
  Scores Score() const {
    return Concerning("--eval", [&] { return Evaluate(trainer.Export(), held_out, ChosenEvaluation()); });
  }

  Trainer trainer;
  TensorMap held_out;
};

// The trainer has copies of what it changes, so the model need not stay in memory beside it.
Job SetUp(const std::string& path) {
  const TrainerOptions options = ChosenTraining();
  const Model model = LoadModel(path, {.parameter_file = FLAGS_params, .require_weights = false});
  const TensorMap data = ReadData("data", model.program, options.objective);
  TensorMap held_out = IsGiven("eval") ? ReadData("eval", model.program, options.objective) : TensorMap();
  return {Concerning(path, [&] { return Trainer(model, data, options); }), std::move(held_out)};
}

void ListParameters(const Trainer& trainer) {
  constexpr size_t kMostListed = 12;
  const std::span names = trainer.trained_parameters();
  Print(Format("training {} parameter{}: {}{}\n", names.size(), names.size() == 1 ? "" : "s",
               Join(names.first(std::min(names.size(), kMostListed))),
               names.size() > kMostListed ? ", ..." : ""));
}

ExitStatus Train(const Operands& operands) {
  StopGentlyOnSignals();
  Job job = SetUp(ModelOperand(operands));
  Trainer& trainer = job.trainer;
  // Better to find out now, and not after the work, that the scoring or the saving cannot be done.
  Json summary{{"parameters", trainer.trained_parameters()}};
  if (IsGiven("eval")) summary["eval"] = job.Score();
  const std::filesystem::path out = FLAGS_out;
  const bool names_a_file = out.extension() == ".pdmodel" || out.extension() == ".pbtxt";
  internal::MakeFolder(names_a_file ? absolute(out).parent_path() : out);
  StepLog log(FLAGS_log);
  const int64_t resumed_after = trainer.steps_done();
  if (resumed_after > 0 && !FLAGS_json) Print(Format("resuming after step {}\n", resumed_after));

  Progress progress(trainer.steps_done(), trainer.total_steps(), /*prints_lines=*/!FLAGS_json);
  trainer.Train([&](const StepReport& step) {
    Json record{
        {"step", step.step}, {"epoch", step.epoch}, {"loss", step.loss}, {"seconds", progress.seconds()}};
    if (step.step == resumed_after + 1 && !FLAGS_json) ListParameters(trainer);
    progress.Add(step);
    if (step.ends_epoch || step.step == trainer.total_steps()) {
      const Scores scores = IsGiven("eval") ? job.Score() : Scores();
      if (IsGiven("eval")) summary["eval"] = record["eval"] = scores;
      summary["loss"] = progress.loss();
      progress.EndEpoch(SpellScores(scores));
    }
    log.Write(record);
    return is_interrupted == 0;
  });
  SCULL_CHECK(trainer.steps_done() == trainer.total_steps(), "interrupted after step {} of {}. {}",
              trainer.steps_done(), trainer.total_steps(),
              IsGiven("checkpoint") ? "The same command goes on from there"
                                    : "Nothing is saved without --checkpoint");

  const std::string file = SaveModel(trainer.Export(), out).string();
  summary.update({{"steps", trainer.steps_done()}, {"seconds", progress.seconds()}, {"model", file}});
  FLAGS_json ? PrintJson(summary) : Print(Format("wrote {}\n", file));
  return kDone;
}

}  // namespace

Command TrainCommand() {
  return {"train",
          "MODEL --data FILE (--loss VAR | --attach KIND) --out DIR",
          "Trains a model, and writes it in test mode.\n"
          "A program that has optimizer ops runs as it is. Any other gets them from scull.",
          "scull train cnn --data train.npz --loss loss --batch 50 --epochs 5 --out trained",
          {"data",     "out",        "loss",   "attach",    "to",           "label",     "startup",
           "batch",    "epochs",     "steps",  "shuffle",   "seed",         "optimizer", "lr",
           "schedule", "lr-decay",   "warmup", "clip-norm", "weight-decay", "freeze",    "eval",
           "log",      "checkpoint", "params", "isa",       "tf32"},
          Train};
}

}  // namespace scull::cli
