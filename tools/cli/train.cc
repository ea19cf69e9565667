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
  Trainer trainer;
  TensorMap held_out;
};

// The trainer has copies of what it changes, so the model need not stay in memory beside it.
Job SetUp(const std::string& path) {
  const TrainerOptions options = ChosenTraining();
  const Model model = LoadModel(path, {.parameter_file = FLAGS_params, .require_weights = !options.startup});
  const TensorMap data = ReadData("data", model.program, options.objective);
  TensorMap held_out = IsGiven("eval") ? ReadData("eval", model.program, options.objective) : TensorMap();
  return {Concerning(path, [&] { return Trainer(model, data, options); }), std::move(held_out)};
}

ExitStatus Train(const Operands& operands) {
  StopGentlyOnSignals();
  Job job = SetUp(ModelOperand(operands));
  Trainer& trainer = job.trainer;
  const std::filesystem::path out = FLAGS_out;
  // Better to find out now than after the last step.
  internal::MakeFolder(
      out.extension() == ".pdmodel" || out.extension() == ".pbtxt" ? absolute(out).parent_path() : out);
  StepLog log(FLAGS_log);
  if (trainer.steps_done() > 0 && !FLAGS_json)
    Print(Format("resuming after step {}\n", trainer.steps_done()));

  Json summary = Json::object();
  Progress progress(trainer.steps_done(), trainer.total_steps(), /*prints_lines=*/!FLAGS_json);
  trainer.Train([&](const StepReport& step) {
    Json record{
        {"step", step.step}, {"epoch", step.epoch}, {"loss", step.loss}, {"seconds", progress.seconds()}};
    progress.Add(step);
    if (step.ends_epoch || step.step == trainer.total_steps()) {
      Scores scores;
      if (IsGiven("eval")) {
        scores = Concerning("--eval",
                            [&] { return Evaluate(trainer.Export(), job.held_out, ChosenEvaluation()); });
        summary["eval"] = record["eval"] = scores;
      }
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
          "Trains a model, and writes it in test mode.\nA program that has optimizer ops runs as it is. Any "
          "other gets "
          "the backward pass and an optimizer.",
          "scull train cnn --startup startup.pdmodel --data train.npz --loss loss --batch 50 --epochs 5 "
          "--out trained",
          {"data",     "out",        "loss",   "attach",    "to",           "label",     "startup",
           "batch",    "epochs",     "steps",  "shuffle",   "seed",         "optimizer", "lr",
           "schedule", "lr-decay",   "warmup", "clip-norm", "weight-decay", "freeze",    "eval",
           "log",      "checkpoint", "params", "isa",       "tf32"},
          Train};
}

}  // namespace scull::cli
