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
  *ctx.Output("Out").data<bool>() = true;
}

void InferGuard(ShapeContext& ctx) {
  const Tensor& loss = ctx.Input("X");
  SCULL_CHECK(Agree(loss.size(), 1), "it must be one number, such as a mean, but has shape {}", loss.shape());
  ctx.SetOutput("Out", {DType::kBool});
}

SCULL_REGISTER_OP(private_guard).Input("X", kList).Output("Out").InferShape(InferGuard);
SCULL_REGISTER_KERNEL(private_guard, Device::kCpu, Guard);

}  // namespace

void GuardUpdates(Graph& graph) {
  std::list<Node>& nodes = graph.nodes();
  const std::string& loss = graph.program().fetches[0];
  std::unordered_set<std::string> computed;
  auto place = nodes.begin();
  for (; place != nodes.end() && !(IsOptimizer(*place) && computed.contains(loss)); ++place)
    ForEachVariable(place->outputs, [&](const std::string& name) { computed.insert(name); });

  const auto insert = [&](const std::string& type, std::vector<std::string> inputs,
                          const std::string& origin) {
    std::string result = graph.NewVariable("@GUARD");
    nodes.insert(place, {{type, {{"X", std::move(inputs)}}, {{"Out", {result}}}}, origin});
    return result;
  };
  std::map<DType, std::vector<std::string>> norms;
  for (auto node = place; node != nodes.end(); ++node) {
    if (!IsOptimizer(*node) || !computed.contains(node->inputs.at("Grad")[0])) continue;
    const DType dtype = graph.TypeOf(node->Input("Param")).dtype;
    norms[dtype].push_back(insert("squared_l2_norm", node->inputs.at("Grad"), node->origin));
  }
  std::vector<std::string> numbers{loss};
  for (const auto& [dtype, terms] : norms) numbers.push_back(insert("sum", terms, "the gradients"));
  insert("private_guard", numbers, "the loss");
  std::prev(place)->is_guard = true;
}

}  // namespace scull::internal
