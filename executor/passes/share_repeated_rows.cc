#include <algorithm>

#include "executor/passes/passes.h"

namespace scull::internal {

void ShareRepeatedRows(Graph& graph) {
  for (Op& lookup : graph.nodes()) {
    if (lookup.type != "lookup_table" && lookup.type != "lookup_table_v2") continue;
    const std::string& rows = lookup.outputs.at("Out")[0];
    const std::vector<Node*>& readers = graph.ReadersToRewrite(rows);
    const auto slides_over_rows = [&](const Op* op) {
      return op->type == "sequence_conv" && op->inputs.at("X")[0] == rows &&
             op->inputs.at("Filter")[0] != rows && AttrOf(*op, "paddingTrainable") == false;
    };
    if (readers.empty() || !std::ranges::all_of(readers, slides_over_rows)) continue;

    const std::string index = graph.NewVariable(rows + "@INDEX");
    lookup.type = "private_" + lookup.type;
    lookup.outputs["Index"] = {index};
    for (Op* conv : readers) {
      conv->type = "private_sequence_conv";
      conv->inputs["Index"] = {index};
    }
  }
}

}  // namespace scull::internal
