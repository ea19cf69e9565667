// Checks the loss, which is the first fetch, and the gradients before the first optimizer runs.
#include <cmath>
#include <map>

#include "executor/passes/pass.h"
#include "framework/elements.h"
#include "scull/kernel.h"
#include "scull/op_schema.h"

namespace scull::internal {
namespace {

// It runs on the CPU, so a GPU has reported its faults by then.
void Guard(KernelContext& ctx) {
  for (const Tensor* number : ctx.Inputs("X")) {
    if (!std::isfinite(ReadElement(*number, 0))) throw NotFinite();
  }
  *ctx.Output("Out").data<bool>() = true;
}

void InferGuard(ShapeContext& ctx) {
  const Tensor& loss = ctx.Input("X");
  SCULL_CHECK(Agree(loss.size(), 1), "it must be one number, such as a mean, but has shape {}", loss.shape());
  ctx.SetOutput("Out", {DType::kBool});
}

SCULL_REGISTER_OP(private_guard).Input("X", kList).Output("Out").InferShape(InferGuard);
SCULL_REGISTER_KERNEL(private_guard, Device::kCpu, Guard);

void GuardUpdates(Graph& graph, const PlanOptions& /*options*/) {
  Region& root = graph.root();
  const Value loss = root.results()[0];
  std::vector<bool> is_computed(graph.value_count());
  auto place = root.nodes.begin();
  for (; &*place != &root.yield() && !(IsOptimizer(*place) && is_computed[loss->id]); ++place) {
    for (const Value output : place->outputs.all()) {
      if (output) is_computed[output->id] = true;
    }
  }

  Rewriter builder(*place);
  builder.PostponeErrors();
  std::map<DType, std::vector<Value>> norms;
  for (auto node = place; node != root.nodes.end(); ++node) {
    if (!IsOptimizer(*node) || !is_computed[node->Input("Grad")->id]) continue;
    builder.Blame(node->origin);
    norms[node->Input("Param").dtype()].push_back(builder.Call("squared_l2_norm", node->Input("Grad")));
  }
  std::vector<Value> numbers{loss};
  const Origin of_gradients{"the gradients"};
  builder.Blame(of_gradients);
  for (const auto& [dtype, terms] : norms) numbers.push_back(builder.Call("sum", {{"X", terms}}));
  const Origin of_loss{"the loss"};
  builder.Blame(of_loss);
  builder.Call("private_guard", {{"X", numbers}})->producer->is_guard = true;
}

const PassRegistration kPass = Pass{.name = "guard_updates",
                                    .stage = Stage::kGuard,
                                    .targets = kForCpu | kForCuda | kForTraining,
                                    .is_optimization = false,
                                    .run = GuardUpdates};

}  // namespace
}  // namespace scull::internal
