#include "training/shared_training.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "framework/dataflow.h"
#include "framework/elements.h"
#include "framework/gradient_ledger.h"
#include "scull/session.h"
#include "training/modes.h"
#include "training/program_edits.h"

namespace scull::internal {
namespace {

// From each gradient as the backward pass leaves it, under its name in the graph, to its parameter. Paddle's
// clipping and decay assign the same variable again.
std::map<std::string, std::string> NameGradients(const TrainingProgram& training) {
  const std::vector<Op>& ops = training.model.program.blocks[0].ops;
  Program renamed = training.model.program;
  AssignOnce(renamed);
  std::map<std::string, std::string> parameter_of;
  for (const std::string& parameter : training.trained) {
    const std::string gradient = GradName(parameter);
    const auto writer = std::ranges::find_if(ops, [&](const Op& op) { return Writes(op, gradient); });
    if (writer == ops.end()) continue;
    for (const auto& [slot, names] : writer->outputs) {
      if (const auto name = std::ranges::find(names, gradient); name != names.end())
        parameter_of[renamed.blocks[0].ops[writer - ops.begin()].outputs.at(slot)[name - names.begin()]] =
            parameter;
    }
  }
  return parameter_of;
}

struct Trial {
  double whole;
  double from_parts;
};

// Empty if the program is random, or fails: a step will then tell why.
std::optional<Trial> TryParts(const TrainingProgram& training, const Reduction& reduction,
                              std::span<const int64_t> examples, const BatchFeeds& feeds_of) {
  Model tested = training.model;
  SwitchToTestMode(tested.program);
  const std::vector<std::string> fetches = reduction.FetchesFor(training.loss);
  try {
    Session session(Plan(std::move(tested), {.fetches = fetches}));
    const auto run = [&](std::span<const int64_t> part) {
      const TensorMap values = session.Run(feeds_of(part));
      return std::pair(static_cast<double>(ReadElement(values.at(fetches[0]), 0)),
                       reduction.Weigh(values.at(fetches[1])));
    };
    const double whole = run(examples).first;
    if (run(examples).first != whole) return std::nullopt;
    double total = 0;
    double weights = 0;
    for (const auto& [loss, weight] : {run(examples.first(1)), run(examples.subspan(1))}) {
      if (weight != 0) total += weight * loss;
      weights += weight;
    }
    return Trial{whole, reduction.kind == Reduction::Kind::kSum ? total : total / weights};
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Reduction FindLossReduction(const TrainingProgram& program) {
  Reduction reduction = FindReduction(program.model.program, program.loss);
  SCULL_CHECK(
      reduction.kind != Reduction::Kind::kOther,
      "ranks cannot share the loss '{}'. Its reduction must be a mean over examples, a mean over tokens or a "
      "sum, or a multiple of one, so that the ranks' parts can be weighted",
      program.loss);
  return reduction;
}

SharedStep DescribeSharedStep(const TrainingProgram& program, const Reduction& reduction, int rank) {
  const Program& whole = program.model.program;
  SharedStep step{
      .rank = rank, .states = FindAssignedParameters(whole), .parameter_of_gradient = NameGradients(program)};
  // The learning rate is the last feed.
  for (const std::string& feed :
       std::span(whole.feeds).first(whole.feeds.size() - (program.optimizer ? 1 : 0))) {
    const TensorType& type = whole.blocks[0].vars.at(feed).type;
    if (!type.known() || type.shape.rank() > 0) step.data_feeds.push_back(feed);
  }
  if (!reduction.weight.empty())
    step.weight[reduction.kind == Reduction::Kind::kMean ? "Terms" : "Count"] = {reduction.weight};
  return step;
}

void CheckLossDivides(const TrainingProgram& program, const Reduction& reduction, int64_t examples,
                      const BatchFeeds& feeds_of) {
  constexpr std::array<int64_t, 4> kFirst{0, 1, 2, 3};
  constexpr double kTolerance = 1e-3;  // Far above rounding, also in a deep network.
  if (examples < 2) return;
  const auto tried = std::span<const int64_t>(kFirst).first(std::min(examples, std::ssize(kFirst)));
  const std::optional<Trial> trial = TryParts(program, reduction, tried, feeds_of);
  if (trial &&
      std::abs(trial->whole - trial->from_parts) > kTolerance * (std::abs(trial->whole) + kTolerance)) {
    Fail(
        "ranks cannot share the loss '{}', as its terms depend on the rest of the batch, so it is no plain "
        "mean or "
        "sum. The first {} examples give {} together, but {} in two parts",
        program.loss, tried.size(), static_cast<float>(trial->whole), static_cast<float>(trial->from_parts));
  }
}

}  // namespace scull::internal
