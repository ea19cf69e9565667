#pragma once

#include <array>
#include <unordered_map>
#include <unordered_set>

#include "executor/graph.h"

namespace scull::internal {

// Where each axis of an NCHW image lies in its NHWC twin.
inline constexpr std::array<int64_t, 4> kAxisInTwin{0, 3, 1, 2};

// Keeps track of the NHWC twins of NCHW variables, while a pass walks through the nodes.
class Twins {
 public:
  explicit Twins(Graph& graph) : graph_(graph) {}

  // New nodes go before and behind this one.
  void MoveTo(Graph::Nodes::iterator node) { node_ = node; }

  void InsertBefore(Node node) { graph_.nodes().insert(node_, std::move(node)); }

  // Whether the variable is computed as its twin. It is then only transposed back if something reads it.
  bool IsNative(const std::string& name) const { return native_.contains(name); }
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
  std::unordered_set<std::string> native_;
};

}  // namespace scull::internal
