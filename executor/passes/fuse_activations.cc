#include "executor/passes/passes.h"

namespace scull::internal {

void FuseActivations(Graph& graph) {
  for (const Node& gate : graph.nodes()) {
    const bool is_hard = gate.type == "hard_sigmoid" && gate.Float("slope") > 0;
    if (gate.type != "sigmoid" && !is_hard) continue;
    Node* product = graph.OnlyReader(gate.Output("Out"));
    const std::string& x = gate.Input("X");
    if (product == nullptr || product->type != "elementwise_mul" ||
        (product->Input("X") != x && product->Input("Y") != x))
      continue;
    Op fused{is_hard ? "hard_swish" : "swish", gate.inputs, product->outputs};
    if (is_hard) {
      const double scale = 1 / gate.Float("slope");
      fused.attrs = {{"scale", scale}, {"threshold", scale}, {"offset", gate.Float("offset") * scale}};
    }
    *product = MakeNode(std::move(fused), gate.origin);
  }
}

}  // namespace scull::internal
