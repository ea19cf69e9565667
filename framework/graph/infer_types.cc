#include "framework/graph/infer_types.h"

#include <unordered_set>

#include "framework/graph/import.h"
#include "framework/graph/rewriter.h"
#include "framework/limits.h"
#include "framework/messages.h"
#include "framework/open_types.h"
#include "framework/tensor_access.h"

namespace scull::internal {
namespace {

Operation<Tensor*> TieToTypes(const Node& node, std::pmr::vector<Tensor>& tensors) {
  tensors.reserve(node.inputs.all().size() + node.outputs.all().size());
  return node.Map(
      [&](const SlotInfo&, Value input) {
        return &tensors.emplace_back(TensorAccess::WithoutMemory(input.type()));
      },
      [&](const SlotInfo&, Value output) { return output ? &tensors.emplace_back() : nullptr; });
}

// The lowering's ops stay only until their types are known.
void InferByLowering(Node& node) {
  for (const Value output : node.outputs.all()) {
    if (output) output->type = {};
  }
  Rewriter rewriter(node);
  rewriter.Lower();
  for (const auto& [output, result] : rewriter.results()) output->type = result.type();
  rewriter.Discard();
}

// Returns whether the value's type has changed.
bool Widen(Value value, const TensorType& type) {
  const TensorType common = Generalize(value.type(), type);
  return std::exchange(value->type, common) != common;
}

class Inference {
 public:
  explicit Inference(Graph& graph) : graph_(graph) {}

  void Infer(Node& node) {
    if (IsOpaque(node)) return;
    Concerning(node.origin, [&] { node.body ? CheckCondition(node) : InferOutputs(node); });
    if (!node.body) return;
    node.body->parameters.empty() ? Infer(*node.body) : Settle(node);
    for (size_t i = 0; i < node.outputs[0].size(); ++i) {
      const Value earlier = node.inputs[1][i];
      const TensorType& next = node.body->results()[i].type();
      node.outputs[0][i]->type = earlier == graph_.nothing() ? next : Generalize(earlier.type(), next);
    }
  }

 private:
  // An earlier value may be unknown, and the condition should be checked all the same.
  static void CheckCondition(const Node& node) {
    TypedOp typed(node);
    const Value condition = node.inputs.First(0);
    for (Tensor* input : typed.bound().inputs[1]) TensorAccess::SetType(*input, condition.type());
    try {
      typed.bound().InferAtBuildTime();
    } catch (const Error& error) {
      Rephrase(error,
               Format("{}\n  {} is '{}'", error.what(), node.info->inputs[0].name, UserName(condition)));
    }
  }

  void Infer(Region& body) {
    for (Node& node : body.nodes) {
      if (&node != &body.yield()) Infer(node);
    }
  }

  // Each round forgets something of the carried types, so there are few. A loop in a loop goes on from what
  // it had forgotten last time, or the rounds would multiply.
  void Settle(Node& loop) {
    const std::vector<Value>& carried = loop.body->parameters;
    const bool is_first = entered_.insert(&loop).second;
    for (size_t i = 0; i < carried.size(); ++i) {
      if (is_first) carried[i]->type = loop.inputs[1][i].type();
      Widen(carried[i], loop.inputs[1][i].type());
    }
    for (size_t round = 0, changes = 1; changes > 0; ++round) {
      SCULL_CHECK(round < kMostInferenceRounds,
                  "{}: inferring the types in this loop passes the limit of {} rounds", loop.origin,
                  kMostInferenceRounds);
      changes = 0;
      try {
        Infer(*loop.body);
        for (size_t i = 0; i < carried.size(); ++i)
          changes += Widen(carried[i], loop.body->results()[i].type()) ? 1 : 0;
      } catch (const Error&) {
        // The first round's sizes may not suit a branch that only later rounds take.
        for (const Value value : carried) changes += Widen(value, WithoutSizes(value.type())) ? 1 : 0;
        if (changes == 0) throw;
      }
    }
  }

  Graph& graph_;
  std::unordered_set<const Node*> entered_;
};

}  // namespace

TypedOp::TypedOp(const Node& node) : bound_(TieToTypes(node, tensors_)) {}

void InferOutputs(Node& node, bool names_inputs) {
  TypedOp typed(node);
  try {
    if (node.info->infer_shape == nullptr) return InferByLowering(node);
    typed.bound().InferAtBuildTime();
  } catch (const Error& error) {
    if (!names_inputs) throw;
    std::vector<std::string> names;
    for (const Value input : node.inputs.all()) names.push_back(UserName(input));
    Rephrase(error, error.what() + typed.bound().DescribeInputs(names));
  }
  for (size_t i = 0; const Value output : node.outputs.all()) {
    const Tensor* inferred = typed.bound().outputs.all()[i++];
    if (output) output->type = inferred->type();
  }
}

void InferTypes(Graph& graph, const std::function<void(const Node&, const Error&)>& on_failure) {
  Inference inference(graph);
  for (Node& node : graph.root().nodes) {
    try {
      if (&node != &graph.root().yield()) inference.Infer(node);
    } catch (const Error& error) {
      if (!on_failure) throw;
      on_failure(node, error);
      for (const Value output : node.outputs.all()) {
        if (output) output->type = {};
      }
    }
  }
}

void ForgetSizes(std::span<const Value> values) {
  for (const Value value : values) value->type = WithoutSizes(value.type());
}

void InferTypesFromDeclared(Graph& graph) {
  try {
    InferTypes(graph);
  } catch (const Error&) {
    ForgetSizes(graph.root().parameters);
    InferTypes(graph);
  }
}

}  // namespace scull::internal
