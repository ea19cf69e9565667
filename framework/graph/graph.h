#pragma once

#include <deque>
#include <list>
#include <memory>
#include <memory_resource>
#include <string>
#include <vector>

#include "framework/operation.h"
#include "scull/builder.h"

// A program in SSA form: each value is defined once, and knows the op that computes it and those that read
// it.
namespace scull::internal {

class Graph;
struct Region;

struct Use {
  Node* node;
  size_t operand;  // An index into the node's inputs.all().
};

struct ValueData {
  Graph* graph;
  size_t id;  // They count from 0, so a vector can hold something for each value.
  TensorType type{};
  Node* producer = nullptr;  // Null for a feed, a parameter, a constant, and what a loop carries.
  SmallVector<Use, 2> uses{};
  std::unique_ptr<Tensor> constant{};  // If it is the same in every run.

  std::string variable{};  // The program's name for it, if the program has it.
  int64_t assigned_by =
      -1;  // If another value of that variable keeps the name, the position of this one's op.
  bool is_renamed = false;  // The variable is another's name with a number, as differentiation makes them.
  bool is_parameter = false;
  bool stop_gradient = false;

  Value stands_for{};    // For one that a rewrite has made, the program's value that it has replaced.
  bool is_nhwc = false;  // That one is an NCHW image, and this holds its transpose.
};

// A name that tells a variable's values apart: NAME, or NAME@POSITION.
std::string UniqueName(Value value);
// What the user calls it, for messages.
std::string UserName(Value value);

// The op that the user wrote.
struct Origin {
  std::string_view name;  // Its type, or what a pass calls nodes of its own.
  int64_t position = -1;  // In its block.
  int64_t number = -1;    // Among all the nodes that were imported, in running order.
  std::string prefix{};   // Names the ops whose blocks it lies in, or one that it was fused with.
};

std::string ToString(const Origin& origin);  // For messages, such as "op 3 (concat)".

// `while` and `conditional_block` have a body, which may read any value that is defined before them. Their
// second slot has an earlier value for each of their outputs, and the body's results are the next ones. A
// loop's first is its condition.
struct Node : Operation<Value> {
  Origin origin{};
  std::unique_ptr<Region> body{};
  bool is_guard = false;  // It runs though nothing reads it, and no state changes before it has passed.
  bool is_check = false;  // Other nodes compute its results. It stays for the checks of its shape rule.

  // The graph keeps these.
  Region* region = nullptr;
  std::pmr::list<Node>::iterator place{};
  SmallVector<uint32_t, 6> use_indices{};  // For each input, where this node stands among its uses.
  bool is_removed = false;

  Value result() const { return outputs.First(0); }
  // Whether nothing reads any other output.
  bool HasOnlyResult() const;
};

struct Region {
  Graph* graph;
  Node* owner;                    // Null for the graph's own.
  std::vector<Value> parameters;  // The feeds, or a loop's carried values as a round begins.
  std::pmr::list<Node> nodes;     // The last only reads the results, so that those count as uses.

  Node& yield() { return nodes.back(); }
  std::span<const Value> results() const { return nodes.back().inputs.all(); }
};

class Graph {
 public:
  Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  Region& root() { return root_; }
  const Region& root() const { return root_; }
  size_t value_count() const { return values_.size(); }
  Value value(size_t id) { return Value(&values_[id]); }
  // The earlier value of a variable that has none.
  Value nothing() { return value(0); }

  Value NewValue(TensorType type = {});
  Value NewConstant(Tensor tensor);
  static Node& Insert(Operation<Value> op, Origin origin, Node& before);
  // The new region has no results yet.
  static Region& AddBody(Node& owner);
  static void SetResults(Region& region, std::span<const Value> results);
  // Gives a node with a body a further output, and returns that. A loop's body gets `parameter` for it.
  Value AddOutput(Node& owner, Value earlier, Value result, Value parameter = {});
  static void Move(Node& node, Node& before);

  // These remove each node that they leave unread, and let go of each such constant. Nodes stay in their
  // lists until the next Sweep, so loops over them are safe.
  void SetInput(Node& node, size_t operand, Value value);
  void Replace(Value old, Value replacement);
  void Remove(Node& node);
  void Sweep();

  bool is_swept = false;       // No node has come or gone since.
  Builder* builder = nullptr;  // The innermost that is open, which the operators of Value add their ops to.

 private:
  void Sweep(Region& region);
  void DropUse(Node& node, size_t operand);
  void RemovePending();

  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::deque<ValueData> values_{&memory_};
  Region root_;
  std::vector<Node*> pending_removals_;
};

// In running order, each before those of its body. Nodes that `visit` inserts before its own are left out.
template <typename Visitor>
void ForEachNode(Region& region, const Visitor& visit) {
  for (Node& node : region.nodes) {
    if (node.is_removed || &node == &region.yield()) continue;
    visit(node);
    if (node.body && !node.is_removed) ForEachNode(*node.body, visit);
  }
}

// The node's inputs, and those of all the nodes in its body.
template <typename Visitor>
void ForEachRead(const Node& node, const Visitor& visit) {
  for (const Value input : node.inputs.all()) visit(input);
  if (!node.body) return;
  for (const Node& inner : node.body->nodes) {
    if (!inner.is_removed) ForEachRead(inner, visit);
  }
}

// Those of the region itself, without their bodies'.
std::vector<Node*> ListNodes(Region& region);
// Those among them that its results, `also_needed` and its checks depend on.
std::vector<Node*> FindNeededNodes(Region& region, std::span<const Value> also_needed = {});

// One line for each node.
std::string ToString(const Graph& graph);

// Throws Error unless each value is defined before its uses and in their sight, the lists of uses are right,
// and each node fits its schema and, if it has one, its body.
void Verify(const Graph& graph);

}  // namespace scull::internal
