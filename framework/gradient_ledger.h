#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "scull/program.h"

namespace scull::internal {

inline constexpr std::string_view kGradSuffix = "@GRAD";
inline std::string GradName(std::string_view name) { return std::string(name).append(kGradSuffix); }

// The state of a backward pass: which variables want a gradient, and the terms that each has received.
class GradientLedger {
 public:
  explicit GradientLedger(Block& block) : block_(block) {}

  Block& block() { return block_; }

  void Want(const std::string& name) { wanted_.insert(name); }
  bool Wants(const std::string& name) const { return wanted_.contains(name); }

  void AddTerm(const std::string& name, std::string term) { terms_[name].push_back(std::move(term)); }
  bool HasGradient(const std::string& name) const { return terms_.contains(name); }
  // The variable that holds the sum of the terms.
  std::string Total(const std::string& name);

  std::string NewVariable(const std::string& base);
  std::string ZerosLike(const std::string& name);

  // The block's own ops stay where they are while makers look at them, so new ones wait here.
  void Append(Op op);
  std::vector<Op> TakeOps() { return std::move(ops_); }

 private:
  Block& block_;
  std::vector<Op> ops_;
  std::unordered_set<std::string> wanted_;
  std::unordered_map<std::string, std::vector<std::string>> terms_;
};

}  // namespace scull::internal
