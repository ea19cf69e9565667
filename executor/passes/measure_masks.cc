#include "executor/passes/passes.h"

namespace scull::internal {

void MeasureMasksOnDevice(Graph& graph) {
  for (auto mask = graph.nodes().begin(); mask != graph.nodes().end(); ++mask) {
    if (mask->type != "sequence_mask") continue;
    const int64_t maxlen = mask->Int("maxlen");
    mask->type = "private_sequence_mask";
    if (maxlen >= 0 || HasInput(*mask, "MaxLenTensor")) continue;
    const std::vector<std::string>& lengths = mask->inputs.at("X");
    const std::string largest = graph.NewVariable(lengths[0] + "@LARGEST");
    graph.nodes().insert(mask, {{"private_largest", {{"X", lengths}}, {{"Out", {largest}}}}, mask->origin});
    mask->inputs["Largest"] = {largest};
  }
}

}  // namespace scull::internal
