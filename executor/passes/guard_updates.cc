#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "executor/passes/passes.h"
#include "framework/dataflow.h"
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
  *ctx.Output("Passed").data<bool>() = true;
}

void InferGuard(ShapeContext& ctx) {
  const Tensor& loss = ctx.Input("X");
  SCULL_CHECK(Agree(loss.size(), 1), "it must be one number, such as a mean, but has shape {}", loss.shape());
  ctx.SetOutput("Passed", {DType::kBool});
}

SCULL_REGISTER_OP(private_guard).Input("X", kList).Output("Passed").InferShape(InferGuard);
SCULL_REGISTER_KERNEL(private_guard, Device::kCpu, Guard);

}  // namespace

void GuardUpdates(Graph& graph) {
  std::list<Node>& nodes = graph.nodes();
  const std::string& loss = graph.program().fetches[0];
  std::unordered_set<std::string> computed;
  auto place = nodes.begin();
  for (; place != nodes.end() && !(IsOptimizer(*place) && computed.contains(loss)); ++place)
    ForEachVariable(place->outputs, [&](const std::string& name) { computed.insert(name); });

  std::vector<std::string> numbers{loss};
  for (auto node = place; node != nodes.end(); ++node) {
    if (!IsOptimizer(*node) || !computed.contains(node->inputs.at("Grad")[0])) continue;
    numbers.push_back(graph.NewVariable("@NORM"));
    nodes.insert(place, {{"squared_l2_norm", {{"X", node->inputs.at("Grad")}}, {{"Out", {numbers.back()}}}},
                         node->origin});
  }
  nodes.insert(
      place,
      {{"private_guard", {{"X", numbers}}, {{"Passed", {graph.NewVariable("@PASSED")}}}}, "the loss", true});
}

}  // namespace scull::internal
