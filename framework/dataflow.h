#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/checked_op.h"

// Questions about the way values flow through a program's first block.
namespace scull::internal {

template <typename Slots, typename Visitor>
void ForEachVariable(Slots& slots, const Visitor& visit) {
  for (auto& [slot, names] : slots) {
    for (auto& name : names) {
      if (name != kNoVariable) visit(name);
    }
  }
}

bool Writes(const Op& op, const std::string& name);

// Throws Error unless the block declares, or an op writes, this variable.
void CheckHasVariable(const Program& program, const std::string& name);

// A program without feed ops, such as one for training, is fed whatever it reads but neither stores nor
// computes.
std::vector<std::string> FindImpliedFeeds(const Program& program);

// The positions of the ops that the fetches depend on, in running order.
std::vector<size_t> FindNeededOps(const Program& program);

// The types that no schema describes among these ops and the blocks they run, sorted.
std::vector<std::string> FindUnsupportedTypes(const Program& program, const std::vector<size_t>& positions);
void CheckSupported(const Program& program, const std::vector<size_t>& positions);

// `base`, or failing that `base@NUMBER`: a name that the block does not declare yet.
std::string UnusedName(const Block& block, const std::string& base);

// Declares a variable under such a name, and returns that.
std::string DeclareNew(Block& block, const std::string& base);

// The declaration of a variable that holds this tensor.
Var VarLike(const Tensor& tensor);

inline bool HasInput(const Op& op, std::string_view slot) {
  const auto found = op.inputs.find(slot);
  return found != op.inputs.end() && !found->second.empty();
}

inline bool IsOptimizer(const Op& op) { return HasInput(op, "Grad") && op.outputs.contains("ParamOut"); }

}  // namespace scull::internal
