#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "scull/program.h"

// Rewrites that make a plan faster. They turn ops into private ones in place, so messages can still give the
// position and type that the user wrote. The ops that this leaves unread are pruned afterwards.
namespace scull::internal {

// A checked program in which every variable is assigned once, and who reads what among the ops that will run.
class Graph {
 public:
  Graph(Program& program, const std::vector<size_t>& positions, const TensorMap& parameters);

  const std::vector<Op*>& ops() const { return ops_; }
  // None if the variable is fetched, as its value must then stay what it is.
  const std::vector<Op*>& ReadersToRewrite(const std::string& name) const;
  const Tensor* Constant(const std::string& name) const;  // Null unless it is a parameter.
  std::string NewVariable(const std::string& base);

 private:
  Program& program_;
  const TensorMap& parameters_;
  std::vector<Op*> ops_;
  std::unordered_map<std::string, std::vector<Op*>> readers_;
};

// The value that the op runs with: its own, or the default.
Attribute AttrOf(const Op& op, const std::string& name);

// A lookup that only sequence_convs read fetches each distinct row once, and they share the work on it.
void ShareRepeatedRows(Graph& graph);

// A sequence_conv takes over the bias and the relu that follow it.
void FuseEpilogues(Graph& graph);

}  // namespace scull::internal
