#include "executor/passes/passes.h"

namespace scull::internal {
namespace {

// The op of this type that alone reads the result of `producer`, as its X.
Node* FindFollower(const Graph& graph, const Op& producer, std::string_view type) {
  const std::vector<std::string>& result = producer.outputs.at("Out");
  Node* reader = graph.OnlyReader(result[0]);
  return reader != nullptr && reader->type == type && reader->inputs.at("X") == result ? reader : nullptr;
}

// Only an addition that cannot fail may disappear.
bool AddsBias(const Graph& graph, const Op& conv, const Node& add) {
  const Tensor* filter = graph.Constant(conv.inputs.at("Filter")[0]);
  const Tensor* bias = graph.Constant(add.inputs.at("Y")[0]);
  const int64_t axis = add.Int("axis");
  return filter != nullptr && bias != nullptr && filter->rank() == 2 &&
         bias->shape() == Shape{filter->shape()[1]} && bias->dtype() == filter->dtype() &&
         (axis == 1 || axis == -1);
}

void TakeOver(Op& conv, Op& follower) {
  conv.type = "private_sequence_conv";
  conv.outputs["Out"] = follower.outputs.at("Out");
  follower.outputs.clear();
}

}  // namespace

bool FuseSequenceConv(Graph& graph) {
  bool changed = false;
  for (Op& conv : graph.nodes()) {
    if (conv.type != "sequence_conv" && conv.type != "private_sequence_conv") continue;
    changed = true;
    if (Node* add = FindFollower(graph, conv, "elementwise_add");
        add != nullptr && AddsBias(graph, conv, *add)) {
      TakeOver(conv, *add);
      conv.inputs["Bias"] = add->inputs.at("Y");
    }
    if (Op* relu = FindFollower(graph, conv, "relu")) {
      TakeOver(conv, *relu);
      conv.attrs.insert_or_assign("@relu", true);
    }
  }
  return changed;
}

}  // namespace scull::internal
