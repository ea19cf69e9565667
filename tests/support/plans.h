#pragma once

#include "executor/runner.h"

namespace scull::testing {

using Names = std::vector<std::string>;

// The types of the steps that have work to do.
inline Names StepsOf(const Model& model, const Names& fetches, const Names& skipped_passes = {}) {
  Names types;
  const auto plan = internal::Compile(model, {.fetches = fetches}, {.skipped_passes = skipped_passes});
  for (const internal::Step& step : plan->steps) {
    if (step.runs_kernel && !step.is_view) types.push_back(step.op.info->type);
  }
  return types;
}

// The results of the last run, in the order of `fetches`.
inline std::vector<Tensor> RunWithout(const Names& skipped_passes, const Model& model, const TensorMap& feeds,
                                      const Names& fetches, int threads = 1, int runs = 2) {
  internal::Runner runner(internal::Compile(model, {.fetches = fetches}, {.skipped_passes = skipped_passes}),
                          {.threads = threads});
  std::vector<Tensor> ordered;
  for (const std::string& name : runner.plan().feed_names) ordered.push_back(feeds.at(name));
  std::vector<Tensor> results;
  for (int run = 0; run < runs; ++run) runner.Run(ordered, results);
  return results;
}

}  // namespace scull::testing
