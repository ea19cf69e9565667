#include "executor/passes/pass.h"

#include <algorithm>
#include <tuple>

namespace scull::internal {
namespace {

std::vector<Pass>& Passes() {
  static std::vector<Pass> passes;
  return passes;
}

bool Applies(const Pass& pass, const PlanOptions& options, const Tuning& tuning) {
  const int plan = (options.device == Device::kCpu ? kForCpu : kForCuda) |
                   (tuning.states.empty() ? kForInference : kForTraining);
  return (pass.targets & plan) == plan &&
         !(pass.is_optimization && (options.reference_kernels || tuning.Skips(pass.name)));
}

}  // namespace

PassRegistration::PassRegistration(const Pass& pass) {
  const auto order = [](const Pass& each) { return std::tuple(each.stage, each.name); };
  Passes().insert(std::ranges::upper_bound(Passes(), order(pass), {}, order), pass);
}

std::vector<std::string_view> ListPasses() {
  std::vector<std::string_view> names;
  for (const Pass& pass : Passes()) {
    if (pass.is_optimization) names.push_back(pass.name);
  }
  names.push_back(kShareMemory);
  return names;
}

void RunPasses(Graph& graph, const PlanOptions& options, const Tuning& tuning) {
  const auto finish = [&](std::string_view name) {
    graph.Sweep();
    if (tuning.on_pass) tuning.on_pass(name, graph);
  };
  finish("program");
  if (tuning.first_pass) {
    tuning.first_pass(graph);
    graph.Sweep();
  }
  for (const Pass& pass : Passes()) {
    if (!Applies(pass, options, tuning)) continue;
    pass.rule != nullptr ? Rewrite(graph, pass.rule) : pass.run(graph, options);
    finish(pass.name);
  }
}

}  // namespace scull::internal
