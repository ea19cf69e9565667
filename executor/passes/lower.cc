// An op that has no kernel for the device and the dtype is replaced by the ops that define it.
#include "executor/passes/pass.h"
#include "framework/messages.h"
#include "framework/registry.h"

namespace scull::internal {
namespace {

bool MustBeLowered(const Node& node, Device device) {
  if (node.info->lower == nullptr) return false;
  const Value key = node.info->has_key_input() ? node.inputs.First(0) : node.result();
  return node.info->infer_shape == nullptr ||
         !HasKernel(node.type(), device, key ? key.dtype() : DType::kUnknown);
}

void LowerNode(Node& node, Device device, int depth) {
  constexpr int kDeepest = 32;
  if (node.is_removed || !MustBeLowered(node, device)) return;
  Rewriter rewriter(node);
  Concerning(node.origin, [&] {
    SCULL_CHECK(depth < kDeepest, "the lowering of {} leads back to itself", node.type());
    rewriter.Lower();
  });
  const std::vector<Node*> parts = rewriter.added();
  const bool has_same_rule = parts.size() == 1 && parts[0]->info->infer_shape == node.info->infer_shape;
  node.is_check = node.info->infer_shape != nullptr && !has_same_rule && !node.info->kernel_sizes_outputs();
  rewriter.Commit();
  for (Node* part : parts) LowerNode(*part, device, depth + 1);
}

void Lower(Graph& graph, const PlanOptions& options) {
  ForEachNode(graph.root(), [&](Node& node) { LowerNode(node, options.device, 0); });
}

const PassRegistration kPass =
    Pass{.name = "lower", .stage = Stage::kLower, .targets = kForAll, .is_optimization = false, .run = Lower};

}  // namespace
}  // namespace scull::internal
