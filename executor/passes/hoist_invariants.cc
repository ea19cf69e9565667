// What a loop would compute alike in every round is computed once. It moves into a branch before the loop,
// so that a loop which never runs still costs nothing, and cannot fail.
#include <algorithm>
#include <unordered_set>

#include "executor/passes/pass.h"
#include "framework/checked_op.h"
#include "framework/registry.h"

namespace scull::internal {
namespace {

// It cannot fail on its elements, which an assertion may guard, or which may not be needed at all.
bool IsSafeToHoist(const Node& node) {
  const OpInfo& info = *node.info;
  const bool is_arithmetic =
      info.count_products != nullptr || info.Is(kPointwise) || info.Is(kBroadcasts) || info.Is(kMovesOnly);
  const auto is_float = [](Value value) {
    return !value || (IsFloat(value.dtype()) && !value.type().is_array);
  };
  return is_arithmetic && !node.is_check && !info.Is(kRandom) &&
         std::ranges::all_of(node.inputs.all(), is_float) &&
         std::ranges::all_of(node.outputs.all(), is_float);
}

std::vector<Node*> FindInvariants(Region& body) {
  std::unordered_set<size_t> varying;
  for (const Value carried : body.parameters) varying.insert(carried->id);
  std::vector<Node*> invariants;
  const auto is_invariant = [&](Value input) { return !varying.contains(input->id); };
  for (Node& node : body.nodes) {
    if (node.is_removed || &node == &body.yield()) continue;
    if (IsSafeToHoist(node) && std::ranges::all_of(node.inputs.all(), is_invariant)) {
      invariants.push_back(&node);
      continue;
    }
    for (const Value output : node.outputs.all()) {
      if (output) varying.insert(output->id);
    }
  }
  return invariants;
}

// The values that other nodes than these read.
std::vector<Value> FindResults(const std::vector<Node*>& nodes) {
  const std::unordered_set<const Node*> inside(nodes.begin(), nodes.end());
  std::vector<Value> results;
  for (const Node* node : nodes) {
    std::ranges::copy_if(node->outputs.all(), std::back_inserter(results), [&](Value output) {
      return output &&
             std::ranges::any_of(output->uses, [&](const Use& use) { return !inside.contains(use.node); });
    });
  }
  return results;
}

// It is taken if the loop has a first round.
Node& InsertBranch(Graph& graph, Node& loop, const std::vector<Value>& results) {
  const OpInfo& info = GetOp("conditional_block");
  Operation<Value> branch{&info};
  branch.attrs = CheckAttrs(
      info, {{"is_scalar_condition", true}, {"sub_block", Attribute(AttrType::kBlock, {int64_t{0}})}},
      info.defaults);
  branch.inputs.Add(loop.inputs.First(0));
  branch.inputs.EndSlot();
  for (const Value result : results) {
    branch.inputs.Add(graph.nothing());
    const Value output = graph.NewValue(result.type());
    output->stands_for = result;
    branch.outputs.Add(output);
  }
  branch.inputs.EndSlot();
  while (branch.outputs.size() < info.outputs.size()) branch.outputs.EndSlot();
  return Graph::Insert(std::move(branch), loop.origin, loop);
}

void Hoist(Graph& graph, Node& loop) {
  const std::vector<Node*> invariants = FindInvariants(*loop.body);
  if (std::ranges::none_of(invariants,
                           [](const Node* node) { return node->info->count_products != nullptr; }))
    return;
  const std::vector<Value> results = FindResults(invariants);
  Node& branch = InsertBranch(graph, loop, results);
  Region& body = Graph::AddBody(branch);
  for (Node* node : invariants) Graph::Move(*node, body.yield());
  Graph::SetResults(body, results);
  for (size_t i = 0; i < results.size(); ++i) {
    for (const Use& use : std::vector<Use>(results[i]->uses.begin(), results[i]->uses.end())) {
      if (use.node->region != &body) graph.SetInput(*use.node, use.operand, branch.outputs[0][i]);
    }
  }
}

void HoistInvariants(Graph& graph, const PlanOptions& /*options*/) {
  ForEachNode(graph.root(), [&](Node& node) {
    if (node.Is("while")) Hoist(graph, node);
  });
}

const PassRegistration kPass = Pass{.name = "hoist_invariants",
                                    .stage = Stage::kSimplify,
                                    .targets = kForCpu | kForCuda | kForInference,
                                    .run = HoistInvariants};

}  // namespace
}  // namespace scull::internal
