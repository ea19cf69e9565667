#pragma once

#include "executor/runner.h"

namespace scull::testing {

using Names = std::vector<std::string>;

// Also verifies the graph after each pass.
inline std::shared_ptr<const internal::CompiledPlan> PlanWithout(const Names& skipped_passes,
                                                                 const Model& model, const Names& fetches) {
  const auto verify = [](std::string_view /*pass*/, const internal::Graph& graph) { Verify(graph); };
  return internal::Compile(model, {.fetches = fetches},
                           {.skipped_passes = skipped_passes, .on_pass = verify});
}

// The types of the steps that have work to do.
inline Names StepsOf(const Model& model, const Names& fetches, const Names& skipped_passes = {}) {
  Names types;
  const auto plan = PlanWithout(skipped_passes, model, fetches);
  for (const internal::Step& step : plan->steps) {
    if (step.runs_kernel()) types.push_back(step.type());
  }
  return types;
}

// The results of the last run, in the order of `fetches`.
inline std::vector<Tensor> RunWithout(const Names& skipped_passes, const Model& model, const TensorMap& feeds,
                                      const Names& fetches, int threads = 1, int runs = 2) {
  internal::Runner runner(PlanWithout(skipped_passes, model, fetches), {.threads = threads});
  std::vector<Tensor> ordered;
  for (const std::string& name : runner.plan().feed_names) ordered.push_back(feeds.at(name));
  std::vector<Tensor> results;
  for (int run = 0; run < runs; ++run) runner.Run(ordered, results);
  return results;
}

}  // namespace scull::testing
