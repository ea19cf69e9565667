#include "tools/cli/objective_flags.h"

#include <fmt/format.h>

#include "distributed/ranks.h"
#include "framework/dataflow.h"
#include "framework/messages.h"
#include "scull/transforms.h"
#include "tools/cli/feeds.h"
#include "tools/cli/flags.h"
#include "tools/cli/ranks.h"

namespace scull::cli {
namespace {

// The first rank on each host reads first, so that the others can use what it has unpacked.
TensorMap MapTensors(const std::string& flag, const FeedNames& names) {
  internal::Ranks& ranks = internal::Ranks::Launched();
  const int first = ranks.neighbours().front();
  internal::ArrayMapper mapper;
  TensorMap tensors;
  if (ranks.rank() == first) tensors = ReadTensors(flag, names, &mapper);
  mapper.Borrow(ranks.Gather("the reading of --" + flag, mapper.unpacked())[first]);
  return ranks.rank() == first ? tensors : ReadTensors(flag, names, &mapper);
}

}  // namespace

Objective ChosenObjective() {
  if (FLAGS_attach.empty()) {
    if (IsGiven("to") || IsGiven("label")) throw UsageError("--to and --label belong to --attach");
    return {FLAGS_loss};
  }
  if (IsGiven("loss"))
    throw UsageError("--loss names a loss that the program has, and --attach adds one; give either");
  return {FLAGS_to,
          Choose<Criterion>("attach", {{"cross_entropy", Criterion::kCrossEntropy},
                                       {"squared_error", Criterion::kSquaredError}}),
          FLAGS_label};
}

EvaluateOptions ChosenEvaluation() {
  return {.objective = ChosenObjective(),
          .batch = FLAGS_batch,
          .threads = ChosenThreadsOfRank(),
          .device = ChosenDevice(),
          .allow_tf32 = FLAGS_tf32};
}

TensorMap ReadData(const std::string& flag, const Program& program, const Objective& objective) {
  Program fed = program;
  if (fed.feeds.empty()) fed.feeds = internal::FindImpliedFeeds(fed);
  FeedNames names{.wanted = fed.feeds, .declared = fed.feeds};
  if (!objective.variable.empty()) names.required = Prune(std::move(fed), {objective.variable}).feeds;
  if (objective.criterion != Criterion::kOwn) {
    for (auto* list : {&names.required, &names.wanted}) {
      if (std::ranges::count(*list, objective.label) == 0) list->push_back(objective.label);
    }
  }
  return MapTensors(flag, names);
}

std::string SpellScores(const Scores& scores) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : scores) parts.push_back(fmt::format("{} {:.5g}", name, value));
  return Join(parts);
}

}  // namespace scull::cli
