#include <algorithm>
#include <unordered_set>

#include "executor/passes/passes.h"
#include "framework/registry.h"

namespace scull::internal {
namespace {

bool IsTableGradient(const Op& op) {
  return op.type == "lookup_table_grad" || op.type == "lookup_table_v2_grad";
}

bool IsLazyAdam(const Node& op) { return op.type == "adam" && op.Bool("lazy_mode"); }

}  // namespace

void KeepTableGradientsSparse(Graph& graph, bool only_if_lazy) {
  for (const Node& lookup : graph.nodes()) {
    if (!IsTableGradient(lookup)) continue;
    const std::vector<std::string>& gradient = lookup.outputs.at("W@GRAD");
    const std::vector<Node*>& readers = graph.ReadersToRewrite(gradient[0]);
    if (readers.size() != 1) continue;
    Node& optimizer = *readers[0];
    if (!IsOptimizer(optimizer) || FindOp("private_" + optimizer.type) == nullptr ||
        optimizer.inputs.at("Grad") != gradient || optimizer.inputs.at("Param") != lookup.inputs.at("W")) {
      continue;
    }
    const bool is_lazy = IsLazyAdam(optimizer) && lookup.Bool("is_sparse");
    if (only_if_lazy && !is_lazy) continue;
    optimizer.type = "private_" + optimizer.type;
    optimizer.inputs["Grad"] = lookup.inputs.at("Out@GRAD");
    optimizer.inputs["Ids"] = lookup.inputs.at("Ids");
    optimizer.attrs.insert_or_assign("padding_idx", lookup.attrs.at("padding_idx"));
    optimizer.attrs.insert_or_assign("lazy_mode", is_lazy);
  }
}

void RefuseLazyUpdates(const Graph& graph) {
  std::unordered_set<std::string> sparse_tables;
  for (const Node& node : graph.nodes()) {
    if (IsTableGradient(node) && node.Bool("is_sparse")) sparse_tables.insert(node.inputs.at("W")[0]);
    SCULL_CHECK(
        !IsLazyAdam(node) || !sparse_tables.contains(node.inputs.at("Param")[0]),
        "{}: lazy_mode is supported only on the CPU, for a gradient that comes straight from one lookup",
        node.origin);
  }
}

}  // namespace scull::internal
