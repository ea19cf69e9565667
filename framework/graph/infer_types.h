#pragma once

#include <functional>

#include "framework/bound_op.h"
#include "framework/graph/graph.h"

namespace scull::internal {

// A node tied to tensors that have its values' types and no elements, so that an OpContext can look at it.
class TypedOp {
 public:
  explicit TypedOp(const Node& node);

  BoundOp& bound() { return bound_; }
  OpContext context() { return OpContext(bound_); }

 private:
  std::array<std::byte, 12 * sizeof(Tensor)> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  std::pmr::vector<Tensor> tensors_{&memory_};
  BoundOp bound_;
};

// Gives the node's outputs their types, by its shape rule or else by its lowering. An Error may name its
// inputs.
void InferOutputs(Node& node, bool names_inputs = true);

// The same for all nodes, with types for a loop that hold however often it runs. An Error also names the op.
// If there is a handler, it gets that of each node of the root, whose outputs then have unknown types.
void InferTypes(Graph& graph, const std::function<void(const Node&, const Error&)>& on_failure = {});

void ForgetSizes(std::span<const Value> values);

// Declared sizes bind nobody, and Paddle declares some wrongly: if the feeds' do not fit together, they
// become unknown.
void InferTypesFromDeclared(Graph& graph);

}  // namespace scull::internal
