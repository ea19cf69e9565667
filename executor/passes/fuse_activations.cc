#include "executor/passes/passes.h"

namespace scull::internal {
namespace {

// The op of this type that alone reads the node's result, and has `x` as its other operand.
Node* FindPartner(const Graph& graph, const Node& node, std::string_view type, const std::string& x) {
  Node* reader = graph.OnlyReader(node.Output("Out"));
  return reader != nullptr && reader->type == type && (reader->Input("X") == x || reader->Input("Y") == x)
             ? reader
             : nullptr;
}

bool FuseSwish(const Graph& graph, const Node& gate) {
  const bool is_hard = gate.type == "hard_sigmoid" && gate.Float("slope") > 0;
  Node* product = gate.type == "sigmoid" || is_hard
                      ? FindPartner(graph, gate, "elementwise_mul", gate.Input("X"))
                      : nullptr;
  if (product == nullptr) return false;
  Op fused{is_hard ? "hard_swish" : "swish", gate.inputs, product->outputs};
  if (is_hard) {
    const double scale = 1 / gate.Float("slope");
    fused.attrs = {{"scale", scale}, {"threshold", scale}, {"offset", gate.Float("offset") * scale}};
  }
  *product = MakeNode(std::move(fused), gate.origin);
  return true;
}

bool FuseResidualGate(Graph& graph, Graph::Nodes::iterator product) {
  if (product->type != "elementwise_mul" || product->Int("axis") != -1) return false;
  const std::string gate = product->Input("Y");
  Node* sum = FindPartner(graph, *product, "elementwise_add", product->Input("X"));
  if (sum == nullptr || sum->Int("axis") != -1 || graph.TypeOf(gate).dtype != DType::kFloat32) return false;
  const std::string raised = graph.NewVariable(gate, graph.TypeOf(gate));
  graph.nodes().insert(
      product, MakeNode({"scale", {{"X", {gate}}}, {{"Out", {raised}}}, {{"bias", 1.0F}}}, product->origin));
  *sum = MakeNode({"elementwise_mul", {{"X", {product->Input("X")}}, {"Y", {raised}}}, sum->outputs},
                  product->origin);
  return true;
}

}  // namespace

bool FuseActivations(Graph& graph) {
  bool changed = false;
  for (auto node = graph.nodes().begin(); node != graph.nodes().end(); ++node)
    changed |= FuseSwish(graph, *node) || FuseResidualGate(graph, node);
  return changed;
}

}  // namespace scull::internal
