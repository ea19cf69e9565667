#pragma once

#include <string_view>

#include "executor/tuning.h"
#include "framework/graph/match.h"
#include "framework/graph/rewriter.h"
#include "scull/plan.h"

// Rewrites of a graph, mostly into private ops. Each registers itself, in a file of its own.
namespace scull::internal {

// Passes run in this order, and within a stage in that of their names.
enum class Stage : uint8_t {
  kLower,
  kPlace,
  kFold,
  kSimplify,
  kFuse,
  kLayout,
  kPack,
  kEpilogues,
  kAlgorithms,
  kGuard
};

// The plans that a pass is for. Combine at least one of each pair with |.
enum PassTargets : uint8_t { kForCpu = 1, kForCuda = 2, kForInference = 4, kForTraining = 8, kForAll = 15 };

struct Pass {
  std::string_view name;
  Stage stage;
  int targets = kForCpu | kForInference | kForTraining;
  // Others cannot be skipped, and also run for the reference kernels.
  bool is_optimization = true;
  // One of these two. A rule is tried on each node, and sets the outputs that it has found another way to.
  void (*rule)(Rewriter&) = nullptr;
  void (*run)(Graph&, const PlanOptions&) = nullptr;
};

struct PassRegistration {
  PassRegistration(const Pass& pass);  // NOLINT(google-explicit-constructor): it reads as a declaration.
};

void RunPasses(Graph& graph, const PlanOptions& options, const Tuning& tuning);

// Tries a rule on each node.
template <typename Rule>
void Rewrite(Graph& graph, const Rule& rule) {
  ForEachNode(graph.root(), [&](Node& node) {
    if (node.is_check) return;
    Rewriter rewriter(node);
    rewriter.PostponeErrors();
    rule(rewriter);
    rewriter.Commit();
  });
}

inline bool IsOptimizer(const Node& node) {
  return node.HasInput("Grad") && Declares(node.info->outputs, "ParamOut");
}

inline bool IsTableGradient(const Node& node) {
  return node.type() == "lookup_table_grad" || node.type() == "lookup_table_v2_grad";
}

// Thrown by a run, in place of Error, if the guard of a training step finds a number that is not finite.
struct NotFinite : std::exception {};

}  // namespace scull::internal
