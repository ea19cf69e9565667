#include "executor/evaluate_op.h"
#include "executor/passes/passes.h"
#include "framework/dataflow.h"

namespace scull::internal {
namespace {

std::optional<TensorMap> TryToEvaluate(const Graph& graph, const Node& node) {
  // A result that is much larger than its sources is cheaper to compute than to keep.
  size_t most_bytes = 256 << 10;
  bool is_constant = true;
  ForEachVariable(node.inputs,
                  [&](const std::string& name) { is_constant = is_constant && graph.Constant(name); });
  if (!is_constant) return std::nullopt;
  TensorMap inputs;
  ForEachVariable(node.inputs, [&](const std::string& name) {
    most_bytes += 4 * (inputs[name] = *graph.Constant(name)).byte_size();
  });
  try {
    return EvaluateOp(node, std::move(inputs), most_bytes);
  } catch (const Error&) {
    return std::nullopt;  // If the op does run, it reports the fault.
  }
}

}  // namespace

bool FoldConstants(Graph& graph) {
  bool changed = false;
  for (Node& node : graph.nodes()) {
    std::optional<TensorMap> results = TryToEvaluate(graph, node);
    if (!results) continue;
    for (auto& [name, value] : *results) graph.SetConstant(name, std::move(value));
    ForEachVariable(node.inputs, [&](const std::string& name) {
      if (graph.OnlyReader(name) == &node) graph.constants().erase(name);
    });
    node.outputs.clear();
    changed = true;
  }
  return changed;
}

}  // namespace scull::internal
