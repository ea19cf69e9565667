#include <algorithm>

#include "executor/passes/passes.h"

namespace scull::internal {

bool ShareRepeatedRows(Graph& graph) {
  bool changed = false;
  for (auto lookup = graph.nodes().begin(); lookup != graph.nodes().end(); ++lookup) {
    if (lookup->type != "lookup_table" && lookup->type != "lookup_table_v2") continue;
    const std::string rows = lookup->outputs.at("Out")[0];
    const std::vector<Node*>& readers = graph.ReadersToRewrite(rows);
    std::vector<Node*> convs;
    std::ranges::copy_if(readers, std::back_inserter(convs), [&](const Node* op) {
      return op->type == "sequence_conv" && op->inputs.at("X")[0] == rows &&
             op->inputs.at("Filter")[0] != rows && !op->Bool("paddingTrainable");
    });
    if (convs.empty()) continue;
    changed = true;

    // Other readers, such as the gradients, keep the plain lookup.
    const bool has_others = convs.size() < readers.size();
    Node& distinct = has_others ? *graph.nodes().insert(lookup, *lookup) : *lookup;
    distinct.type = "private_" + distinct.type;
    if (has_others) distinct.outputs["Out"] = {graph.NewVariable(rows + "@DISTINCT")};
    distinct.outputs["Index"] = {graph.NewVariable(rows + "@INDEX")};
    for (Op* conv : convs) {
      conv->type = "private_sequence_conv";
      conv->inputs["X"] = distinct.outputs["Out"];
      conv->inputs["Index"] = distinct.outputs["Index"];
    }
  }
  return changed;
}

}  // namespace scull::internal
