#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "framework/dataflow.h"

// The ops that run a block, `while` and `conditional_block`, which read and assign the variables around them.
namespace scull::internal {

std::vector<int64_t> SubBlocks(const Op& op);

inline bool IsLoop(std::string_view type) { return type == "while"; }
inline bool RunsBlock(const Op& op) { return IsLoop(op.type) || op.type == "conditional_block"; }

// What each op of a program reads and writes. For those two, their blocks tell: their own lists may leave out
// the condition, or name what was pruned.
class BlockAccess {
 public:
  // The variables from outside a block that its ops use.
  struct Variables {
    std::set<std::string> reads;  // Before the block has written them.
    std::set<std::string> writes;
  };

  // Throws Error unless the blocks form a tree.
  explicit BlockAccess(const Program& program);

  size_t BlockOf(const Op& op) const;
  static const std::string& ConditionOf(const Op& op);
  const Variables& Of(const Op& op) const { return variables_.at(BlockOf(op)); }

  template <typename Visitor>
  void ForEachRead(const Op& op, const Visitor& visit) const {
    if (!RunsBlock(op)) return ForEachVariable(op.inputs, visit);
    visit(ConditionOf(op));
    for (const std::string& name : Of(op).reads) visit(name);
  }
  template <typename Visitor>
  void ForEachWrite(const Op& op, const Visitor& visit) const {
    if (!RunsBlock(op)) return ForEachVariable(op.outputs, visit);
    for (const std::string& name : Of(op).writes) visit(name);
  }

  // The positions of the ops that these variables' last values depend on, in running order.
  std::vector<size_t> FindNeededOps(size_t block, std::span<const std::string_view> results) const;

 private:
  void Visit(size_t index, size_t depth);

  const Program& program_;
  std::map<size_t, Variables> variables_;
};

}  // namespace scull::internal
