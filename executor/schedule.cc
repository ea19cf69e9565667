#include "executor/schedule.h"

#include <algorithm>
#include <unordered_set>

#include "framework/dataflow.h"
#include "framework/text.h"

namespace scull::internal {

Schedule TrimToDemand(const Graph& graph) {
  const std::vector<std::string>& fetches = graph.program().fetches;
  Schedule schedule;
  std::unordered_map<std::string, int>& read = schedule.reads;
  for (const std::string& name : fetches) ++read[name];
  std::unordered_set<std::string> elements_read(fetches.begin(), fetches.end());
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    bool is_needed = node->is_guard;
    bool runs_kernel = node->is_guard;
    ForEachVariable(node->outputs, [&](const std::string& name) {
      is_needed |= read.contains(name);
      runs_kernel |= elements_read.contains(name);
    });
    if (!is_needed) continue;

    CheckedOp op = Concerning(node->origin, [&] { return CheckOp(*node); });
    runs_kernel |= op.info->kernel_sizes_outputs();
    for (size_t slot = 0; slot < op.outputs.size(); ++slot) {
      for (std::string& name : op.outputs[slot]) {
        if (op.info->outputs[slot].Has(kOptional) && !read.contains(name)) name = kNoVariable;
      }
    }
    for (size_t slot = 0; slot < op.inputs.size(); ++slot) {
      for (const std::string& name : op.inputs[slot]) ++read[name];
      if (op.info->inputs[slot].NeedsElements(runs_kernel))
        elements_read.insert(op.inputs[slot].begin(), op.inputs[slot].end());
    }
    schedule.ops.push_back({node->origin, std::move(op), runs_kernel, node->is_guard});
    schedule.nodes.push_back(&*node);
  }
  std::ranges::reverse(schedule.ops);
  std::ranges::reverse(schedule.nodes);
  return schedule;
}

}  // namespace scull::internal
