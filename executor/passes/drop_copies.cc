#include "executor/passes/passes.h"

namespace scull::internal {
namespace {

// In test mode, a dropout only scales.
void SimplifyDropout(const Graph& graph, Node& node) {
  if (!node.Bool("is_test") || node.inputs.size() > 1 || !graph.ReadsOnly(node, "Out")) return;
  const bool upscales = node.String("dropout_implementation") == "upscale_in_train";
  const float factor = upscales ? 1 : 1 - static_cast<float>(node.Float("dropout_prob"));
  node = MakeNode({"scale", node.inputs, {{"Out", {node.Output("Out")}}}, {{"scale", factor}}}, node.origin);
}

bool IsCopy(const Node& node) {
  return node.type == "assign" || (node.type == "scale" && node.inputs.size() == 1 &&
                                   node.Float("scale") == 1 && node.Float("bias") == 0);
}

}  // namespace

bool DropCopies(Graph& graph) {
  std::unordered_map<std::string, std::string> originals;
  for (Node& node : graph.nodes()) {
    if (node.type == "dropout") SimplifyDropout(graph, node);
    if (IsCopy(node)) originals[node.Output("Out")] = node.Input("X");
  }
  graph.Substitute(originals);
  return !originals.empty();
}

}  // namespace scull::internal
