// An op whose inputs are all constant runs now, unless it is random or its result is much larger than they
// are.
#include <algorithm>

#include "executor/passes/evaluate.h"
#include "executor/passes/pass.h"

namespace scull::internal {
namespace {

size_t BytesOf(Value value) { return value->constant ? value->constant->byte_size() : 0; }

void FoldConstants(Graph& graph, const PlanOptions& /*options*/) {
  // Results that are each small enough would still add up, or grow from one to the next without bound.
  size_t room = 64 << 20;
  const size_t first_folded = graph.value_count();
  for (size_t id = 0; id < first_folded; ++id) room += 8 * BytesOf(graph.value(id));
  ForEachNode(graph.root(), [&](Node& node) {
    std::vector<Value> sources(node.inputs.all().begin(), node.inputs.all().end());
    if (!std::ranges::all_of(sources, [](Value input) { return input->constant != nullptr; })) return;
    std::ranges::sort(sources, {}, [](Value value) { return value->id; });
    sources.erase(std::ranges::unique(sources).begin(), sources.end());
    size_t source_bytes = 0;
    size_t freed_bytes = 0;
    for (const Value source : sources) {
      source_bytes += BytesOf(source);
      if (source->id >= first_folded && source->uses.size() == 1) freed_bytes += BytesOf(source);
    }
    // A result that is much larger than its sources is cheaper to compute than to keep.
    std::vector<Tensor> results = TryToEvaluate(node, std::min(room, (256 << 10) + 4 * source_bytes));
    if (results.empty()) return;
    for (size_t i = 0; i < results.size(); ++i) {
      const Value output = node.outputs.all()[i];
      if (!output || output->uses.empty()) continue;
      room -= std::min(room, results[i].byte_size());
      graph.Replace(output, graph.NewConstant(std::move(results[i])));
    }
    room += freed_bytes;
  });
}

const PassRegistration kPass =
    Pass{.name = "fold_constants", .stage = Stage::kFold, .targets = kForAll, .run = FoldConstants};

}  // namespace
}  // namespace scull::internal
