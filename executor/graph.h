#pragma once

#include <list>
#include <string>
#include <unordered_map>
#include <vector>

#include "scull/program.h"

namespace scull::internal {

struct Node : Op {
  std::string origin;     // For messages: the position and type of the op that the user wrote.
  bool is_guard = false;  // It runs though nothing reads it, and no state changes before it has passed.
};

// The checked ops that a plan will run, with every variable assigned once, and who reads what among them.
class Graph {
 public:
  // Takes the ops at these positions out of the program.
  Graph(Program& program, const std::vector<size_t>& positions, const TensorMap& parameters);

  const Program& program() const { return program_; }
  std::list<Node>& nodes() { return nodes_; }
  const std::list<Node>& nodes() const { return nodes_; }
  // As they were before any pass. None if the variable is fetched, as its value must then stay what it is.
  const std::vector<Node*>& ReadersToRewrite(const std::string& name) const;
  const Tensor* Constant(const std::string& name) const;  // Null unless it is a parameter that is not fed.
  std::string NewVariable(const std::string& base);

 private:
  Program& program_;
  const TensorMap& parameters_;
  std::list<Node> nodes_;
  std::unordered_map<std::string, std::vector<Node*>> readers_;
};

// The value that the op runs with: its own, or the default.
Attribute AttrOf(const Op& op, const std::string& name);

inline bool HasInput(const Op& op, std::string_view slot) {
  const auto found = op.inputs.find(slot);
  return found != op.inputs.end() && !found->second.empty();
}

inline bool IsOptimizer(const Op& op) { return HasInput(op, "Grad") && op.outputs.contains("ParamOut"); }

}  // namespace scull::internal
