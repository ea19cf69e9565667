#include "training/shared_training.h"

#include <algorithm>
#include <optional>

#include "distributed/scaled_copy.h"
#include "framework/dataflow.h"
#include "framework/split_mix.h"
#include "scull/session.h"
#include "scull/transforms.h"
#include "training/program_edits.h"
#include "training/running_loss.h"

namespace scull::internal {
namespace {

// Weights that start at or near zero would hide how the terms depend on each other.
Model WithNudgedWeights(const TrainingProgram& training) {
  constexpr double kLargestNudge = 0.05;
  Model model = training.model;
  for (const std::string& name : training.trained) {
    const Tensor weights = model.parameters.at(name).To(Device::kCpu);
    Tensor& nudged = model.parameters.at(name) = Tensor::Uninitialized(weights.type());
    VisitGradientType(weights.dtype(), [&]<typename T>(T) {
      for (int64_t i = 0; i < weights.size(); ++i) {
        const double unit = static_cast<double>(SplitMix(1, i)) * 0x1p-63 - 1;
        nudged.data<T>()[i] = weights.data<T>()[i] + static_cast<T>(kLargestNudge * unit);
      }
    });
  }
  return model;
}

std::optional<Trial> TryLoss(Model tested, const RunningLoss& loss, int64_t examples,
                             const BatchFeeds& feeds_of) {
  tested.program = InTestMode(std::move(tested.program));
  const std::vector<std::string> fetches = loss.reduction.FetchesFor(loss.variable);
  std::optional<Session> session;
  return TryInParts({loss}, examples, [&](std::span<const int64_t> part, std::vector<RunningLoss>& losses) {
    // A plan that cannot be made is a failure of the trial too. A step will then tell why.
    if (!session) session.emplace(Plan(tested, {.fetches = fetches}));
    const TensorMap values = session->Run(feeds_of(part));
    losses[0].Add(values.at(fetches[0]), values.at(fetches[1]));
  });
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
  SharedStep step{.rank = rank, .states = FindAssignedParameters(whole), .trained = program.trained};
  // The learning rate is the last feed.
  for (const std::string& feed :
       std::span(whole.feeds).first(whole.feeds.size() - (program.optimizer ? 1 : 0))) {
    const TensorType& type = whole.blocks[0].vars.at(feed).type;
    if (!type.known() || type.shape.rank() > 0) step.data_feeds.push_back(feed);
  }
  if (reduction.kind == Reduction::Kind::kQuotient) {
    step.divisor = reduction.weight;
  } else if (!reduction.weight.empty()) {
    step.weight[reduction.kind == Reduction::Kind::kMean ? "Terms" : "Count"] = {reduction.weight};
  }
  return step;
}

void CheckLossDivides(const TrainingProgram& program, const Reduction& reduction, int64_t examples,
                      const BatchFeeds& feeds_of) {
  const RunningLoss loss = reduction.kind == Reduction::Kind::kQuotient
                               ? RunningLoss{reduction.numerator, {Reduction::Kind::kSum}}
                               : RunningLoss{program.loss, reduction};
  for (const Model& model : {program.model, WithNudgedWeights(program)}) {
    const std::optional<Trial> trial = TryLoss(model, loss, examples, feeds_of);
    if (trial && !trial->IsConsistent()) {
      Fail(
          "ranks cannot share the loss '{}', as its terms depend on the rest of the batch, so it is no plain "
          "mean or sum. In a trial, the first {} examples gave {} together, but {} in two parts",
          program.loss, trial->examples, static_cast<float>(trial->together[0].Result()),
          static_cast<float>(trial->in_parts[0].Result()));
    }
  }
}

}  // namespace scull::internal
