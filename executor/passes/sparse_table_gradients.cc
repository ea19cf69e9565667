// On the CPU, an optimizer that alone reads the gradient of a lookup's table takes the ids and their rows
// instead.
#include <unordered_set>

#include "executor/passes/pass.h"
#include "framework/registry.h"

namespace scull::internal {
namespace {

bool IsLazyAdam(const Node& node) { return node.Is("adam") && node.Bool("lazy_mode"); }

void TakeRows(Rewriter& op, bool only_if_lazy) {
  if (!IsOptimizer(op.node()) || FindOp("private_" + op.type()) == nullptr) return;
  const Node* lookup = op["Grad"]->producer;
  if (lookup == nullptr || !IsTableGradient(*lookup) || OnlyReader(op["Grad"]) == nullptr ||
      lookup->Input("W") != op["Param"])
    return;
  const bool is_lazy = IsLazyAdam(op.node()) && lookup->Bool("is_sparse");
  if (only_if_lazy && !is_lazy) return;
  AttributeMap attrs{{"padding_idx", lookup->Int("padding_idx")}};
  if (op.Is("adam")) attrs.emplace("lazy_mode", is_lazy);
  op.Become("private_" + op.type(), {{"Grad", lookup->Input("Out@GRAD")}, {"Ids", lookup->Input("Ids")}},
            attrs);
}

void RefuseLazyUpdates(Graph& graph) {
  std::unordered_set<size_t> sparse_tables;
  ForEachNode(graph.root(), [&](const Node& node) {
    if (IsTableGradient(node) && node.Bool("is_sparse")) sparse_tables.insert(node.Input("W")->id);
    SCULL_CHECK(
        !IsLazyAdam(node) || !sparse_tables.contains(node.Input("Param")->id),
        "{}: lazy_mode is supported only on the CPU, for a gradient that comes straight from one lookup",
        node.origin);
  });
}

// For the reference kernels, that is done only where the result depends on it.
void KeepTableGradientsSparse(Graph& graph, const PlanOptions& options) {
  if (options.device == Device::kCpu)
    Rewrite(graph, [&](Rewriter& op) { TakeRows(op, options.reference_kernels); });
  RefuseLazyUpdates(graph);
}

const PassRegistration kPass = Pass{.name = "sparse_table_gradients",
                                    .stage = Stage::kPlace,
                                    .targets = kForAll,
                                    .is_optimization = false,
                                    .run = KeepTableGradientsSparse};

}  // namespace
}  // namespace scull::internal
