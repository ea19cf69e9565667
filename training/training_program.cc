#include "training/training_program.h"

#include <algorithm>
#include <set>

#include "framework/dataflow.h"
#include "scull/transforms.h"
#include "training/criteria.h"
#include "training/gradients.h"
#include "training/modes.h"
#include "training/optimizer.h"
#include "training/own_updates.h"
#include "training/program_edits.h"
#include "training/startup.h"
#include "training/trainable.h"

namespace scull::internal {
namespace {

using Names = std::vector<std::string>;

void CheckLoss(const Program& program, const std::string& loss) {
  const TensorType type = InferTypeOf(program, loss);
  SCULL_CHECK(!type.known() || (IsFloat(type.dtype) &&
                                std::ranges::all_of(type.shape, [](int64_t size) { return Agree(size, 1); })),
              "the loss must be one float, such as a mean, but '{}' is {}", loss, type);
}

// Returns whether the program is an export, whose modes say nothing about how to train it.
bool ChooseModes(Program& program, bool attaches_loss, const WarningHandler& on_warning) {
  if (!attaches_loss && !IsInTestMode(program)) return false;
  if (!attaches_loss && on_warning)
    on_warning("the program is in test mode; its dropout and batch_norm are switched to training mode");
  SwitchToTrainingMode(program);
  return true;
}

bool ReadsAny(const Op& op, std::initializer_list<const char*> slots, const Names& names) {
  return std::ranges::any_of(slots, [&](const char* slot) {
    return HasInput(op, slot) && std::ranges::count(names, op.inputs.at(slot)[0]) > 0;
  });
}

// A batch_norm that has no weights of its own learns with the layers in front of it.
bool HasTrainedWeights(const Program& program, const Op& batch_norm, const Names& trained) {
  const auto is_trained = [&](const std::string& name) { return std::ranges::count(trained, name) > 0; };
  const auto follows_trained = [&](const char* slot) {
    return HasInput(batch_norm, slot) &&
           std::ranges::any_of(FindReachedParameters(program, batch_norm.inputs.at(slot)[0]), is_trained);
  };
  if (!HasInput(batch_norm, "Scale") && !HasInput(batch_norm, "Bias")) return follows_trained("X");
  return ReadsAny(batch_norm, {"Scale", "Bias"}, trained) || follows_trained("Scale") ||
         follows_trained("Bias");
}

// Returns the parameters to train.
Names ChooseWhatLearns(Program& program, const std::string& loss, const TrainerOptions& options,
                       const Names& thawed) {
  const bool is_export =
      ChooseModes(program, options.objective.criterion != Criterion::kOwn, options.on_warning);
  const OptimizerOptions optimizer = options.optimizer.value_or(OptimizerOptions());
  const Names frozen = MatchParameters(program, optimizer.freeze, "frozen");
  const Names chosen = MatchParameters(program, optimizer.only, "trained");
  Names staying = frozen;
  for (const auto& [name, var] : program.blocks[0].vars) {
    if (var.is_parameter && !chosen.empty() && std::ranges::count(chosen, name) == 0) staying.push_back(name);
  }
  const Names trained = ChooseTrained(program, loss, staying, options.on_warning);
  FreezeStatistics(program, [&](const Op& op) {
    if (ReadsAny(op, {"Mean"}, frozen)) return true;
    if (ReadsAny(op, {"Mean"}, thawed)) return false;
    // An example that is normalized by itself is changed in a way that no stored statistics can repeat.
    if (is_export && options.batch == 1) return true;
    // A program that was written for training says by itself which statistics to keep.
    return (is_export || !staying.empty()) && !HasTrainedWeights(program, op, trained);
  });
  return trained;
}

bool HaveSameBytes(const Tensor& first, const Tensor& second) {
  const Tensor a = first.To(Device::kCpu);
  const Tensor b = second.To(Device::kCpu);
  return std::ranges::equal(std::span(a.bytes(), a.byte_size()), std::span(b.bytes(), b.byte_size()));
}

bool SetsRate(const OptimizerOptions& options) {
  return options.learning_rate || options.schedule != Schedule::kConstant || options.warmup_steps > 0;
}

}  // namespace

TrainingProgram::TrainingProgram(const Model& given, const TensorMap& data, const TrainerOptions& options,
                                 const Names& thawed)
    : model(given) {
  const Objective& objective = options.objective;
  const bool attaches_loss = objective.criterion != Criterion::kOwn;
  SCULL_CHECK(attaches_loss || !objective.variable.empty(), "the loss is not named");
  Program& program = model.program;
  if (!objective.variable.empty()) CheckHasVariable(program, objective.variable);
  SCULL_CHECK(!program.blocks.empty(), "the program has no blocks");
  const bool has_updates = HasUpdateOps(program);
  optimizer = options.optimizer.value_or(OptimizerOptions());
  SCULL_CHECK(!has_updates || !attaches_loss,
              "the program already has its optimizer ops, so it takes no attached loss");
  has_updates ? CheckFitsOwnUpdates(program, *optimizer) : CheckOptions(*optimizer);
  exported = InTestMode(ForwardPart(program, objective.variable));
  if (program.feeds.empty()) program.feeds = FindImpliedFeeds(program);

  InitializeParameters(model, options.startup, options.seed, options.on_warning);
  loss = AttachLoss(model, objective, data).at("loss");
  CheckLoss(program, loss);
  if (has_updates) {
    DeriveOwnGradients(program, loss);
    ModernizeUpdates(program, loss);
    statistics = StatisticsMeter(program);
    if (SetsRate(*optimizer)) {
      optimizer->learning_rate = ReplaceOwnRate(model, optimizer->learning_rate);
    } else {
      optimizer.reset();
      own_rate = KeepOwnRate(model, options.on_warning);
    }
  } else {
    const Names weights = ChooseWhatLearns(program, loss, options, thawed);
    statistics = StatisticsMeter(program);
    AppendOptimizer(model, loss, weights, *optimizer);
  }
  for (const Op& op : program.blocks[0].ops) {
    if (IsOptimizer(op) && HasInput(op, "Param")) trained.push_back(op.inputs.at("Param")[0]);
  }
}

Names TrainingProgram::FindStrayed(const Model& given) const {
  const Names assigned = FindAssignedParameters(model.program);
  std::set<std::string> changing(assigned.begin(), assigned.end());
  // A frozen batch_norm assigns its statistics their own values.
  for (const Op& op : model.program.blocks[0].ops) {
    if (op.type != "batch_norm") continue;
    for (const char* slot : {"Mean", "Variance"}) {
      if (HasInput(op, slot) && !statistics.Measures(op.inputs.at(slot)[0]))
        changing.erase(op.inputs.at(slot)[0]);
    }
  }
  Names strayed;
  for (const auto& [name, value] : given.parameters) {
    if (!changing.contains(name) && !HaveSameBytes(value, model.parameters.at(name))) strayed.push_back(name);
  }
  return strayed;
}

}  // namespace scull::internal
