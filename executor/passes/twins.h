#pragma once

#include <array>
#include <unordered_map>

#include "executor/graph.h"

namespace scull::internal {

// Where each axis of an NCHW image lies in its NHWC twin.
inline constexpr std::array<int64_t, 4> kAxisInTwin{0, 3, 1, 2};

// Keeps track of the NHWC twins of NCHW variables, while a pass walks through the nodes.
class Twins {
 public:
  explicit Twins(Graph& graph) : graph_(graph) {}

  bool empty() const { return twins_.empty(); }

  // New nodes go before this one.
  void MoveTo(Graph::Nodes::iterator node) { node_ = node; }

  void InsertBefore(Node node) { graph_.nodes().insert(node_, std::move(node)); }

  // Whether the variable is computed as its twin.
  bool IsNative(const std::string& name) const { return writers_.contains(name); }
  // Transposes such a variable back, unless that has been done.
  void Restore(const std::string& name);
  // Transposes a variable that has no twin yet.
  std::string Of(const std::string& name);
  // The same for an operand that broadcasts to an image, and whose axes begin at `first_axis`.
  std::string OfOperand(const std::string& name, int64_t first_axis);

  void ReadTwins(const char* slot);
  void WriteTwins(const char* slot);

 private:
  // Inserts an op, or computes its result now if the input is constant.
  std::string Apply(const std::string& type, const std::string& input, AttributeMap attrs, TensorType result);

  Graph& graph_;
  Graph::Nodes::iterator node_;
  std::unordered_map<std::string, std::string> twins_;
  std::unordered_map<std::string, const Node*> writers_;  // Of the native variables; null once restored.
};

}  // namespace scull::internal
