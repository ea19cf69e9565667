#include "training/training_program.h"

#include "executor/graph.h"
#include "framework/dataflow.h"
#include "training/criteria.h"
#include "training/gradients.h"
#include "training/modes.h"
#include "training/optimizer.h"
#include "training/own_updates.h"
#include "training/program_edits.h"
#include "training/startup.h"

namespace scull::internal {
namespace {

void CheckLoss(const Program& program, const std::string& loss) {
  const TensorType type = InferTypeOf(program, loss);
  SCULL_CHECK(!type.known() || (IsFloat(type.dtype) &&
                                std::ranges::all_of(type.shape, [](int64_t size) { return Agree(size, 1); })),
              "the loss must be one float, such as a mean, but '{}' is {}", loss, type);
}

void ChooseModes(Program& program, bool is_fine_tuned, const std::vector<std::string>& freeze,
                 const WarningHandler& on_warning) {
  if (is_fine_tuned || IsInTestMode(program)) {
    if (!is_fine_tuned && on_warning)
      on_warning("the program is in test mode; its dropout and batch_norm are switched to training mode");
    SwitchToTrainingMode(program);
  }
  FreezeStatistics(program, FindFrozen(program, freeze));
}

}  // namespace

TrainingProgram::TrainingProgram(const Model& given, const TensorMap& data, const TrainerOptions& options)
    : model(given) {
  const Objective& objective = options.objective;
  const bool attaches_loss = objective.criterion != Criterion::kOwn;
  SCULL_CHECK(attaches_loss || !objective.variable.empty(), "the loss is not named");
  Program& program = model.program;
  if (!objective.variable.empty()) CheckHasVariable(program, objective.variable);
  SCULL_CHECK(!program.blocks.empty(), "the program has no blocks");
  if (HasUpdateOps(program)) {
    SCULL_CHECK(
        !options.optimizer && !attaches_loss,
        "the program already has its optimizer ops, and runs as it is. It takes no optimizer, learning "
        "rate, clipping, decay, freezing or attached loss");
  } else {
    optimizer = options.optimizer.value_or(OptimizerOptions());
    CheckOptions(*optimizer);
  }
  exported = ForwardPart(program, objective.variable);
  SwitchToTestMode(exported);
  if (program.feeds.empty()) program.feeds = FindImpliedFeeds(program);

  loss = AttachLoss(program, objective, data).loss;
  CheckLoss(program, loss);
  InitializeParameters(model, options.startup, options.seed, options.on_warning);
  if (optimizer) {
    ChooseModes(program, attaches_loss, optimizer->freeze, options.on_warning);
    AppendOptimizer(model, loss, *optimizer);
  } else {
    ModernizeUpdates(program, loss);
    CheckLearningRates(model);
  }
  for (const Op& op : program.blocks[0].ops) {
    if (IsOptimizer(op) && HasInput(op, "Param")) trained.push_back(op.inputs.at("Param")[0]);
  }
}

}  // namespace scull::internal
