#include "executor/passes/passes.h"

#include <array>

namespace scull::internal {
namespace {

struct Pass {
  std::string_view name;
  bool (*run)(Graph&);
  bool serves_training = false;
};

// For the tuned CPU kernels.
constexpr auto kOptimizations = std::to_array<Pass>({
    {"fold_constants", FoldConstants},
    {"drop_copies", DropCopies},
    {"share_repeated_rows", ShareRepeatedRows, true},
    {"fuse_sequence_conv", FuseSequenceConv, true},
    {"fuse_activations", FuseActivations},
    {"channels_last", KeepChannelsLast},
    {"pack_weights", PackWeights},
    {"fuse_epilogues", FuseEpilogues},
    {"winograd", AllowWinograd},
});

}  // namespace

std::vector<std::string_view> ListPasses() {
  std::vector<std::string_view> names;
  names.reserve(kOptimizations.size() + 1);
  for (const Pass& pass : kOptimizations) names.push_back(pass.name);
  names.push_back(kShareMemory);
  return names;
}

void RunPasses(Graph& graph, const PlanOptions& options, const Tuning& tuning) {
  if (tuning.on_pass) tuning.on_pass("program", ToString(graph));
  if (tuning.first_pass) tuning.first_pass(graph);
  if (options.device == Device::kCuda) {
    MeasureMasksOnDevice(graph);
  } else {
    KeepTableGradientsSparse(graph, /*only_if_lazy=*/options.reference_kernels);
  }
  RefuseLazyUpdates(graph);
  for (const Pass& pass : kOptimizations) {
    if (options.device != Device::kCpu || options.reference_kernels || tuning.Skips(pass.name)) continue;
    if (!tuning.states.empty() && !pass.serves_training) continue;
    if (pass.run(graph)) graph.Tidy();
    if (tuning.on_pass) tuning.on_pass(pass.name, ToString(graph));
  }
  if (!tuning.states.empty()) GuardUpdates(graph);
}

}  // namespace scull::internal
