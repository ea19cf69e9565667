#include "framework/blocks.h"

#include <algorithm>
#include <memory_resource>
#include <unordered_set>

#include "framework/assertions.h"
#include "framework/limits.h"

namespace scull::internal {

std::vector<int64_t> SubBlocks(const Op& op) {
  std::vector<int64_t> blocks;
  for (const auto& [name, attr] : op.attrs) {
    if (attr.type() != AttrType::kBlock && attr.type() != AttrType::kBlocks) continue;
    for (const Attribute::Element& index : attr.elements()) blocks.push_back(std::get<int64_t>(index));
  }
  return blocks;
}

BlockAccess::BlockAccess(const Program& program) : program_(program) {
  SCULL_CHECK(!program.blocks.empty(), "the program has no blocks");
  for (const Op& op : program.blocks[0].ops) {
    if (RunsBlock(op)) Visit(BlockOf(op), 1);
  }
}

size_t BlockAccess::BlockOf(const Op& op) const {
  const std::vector<int64_t> blocks = SubBlocks(op);
  SCULL_CHECK(blocks.size() == 1, "a {} op must have one sub_block", op.type);
  SCULL_CHECK(blocks[0] > 0 && blocks[0] < std::ssize(program_.blocks),
              "a {} op runs block {}, which it cannot: there are {}", op.type, blocks[0],
              program_.blocks.size());
  return blocks[0];
}

const std::string& BlockAccess::ConditionOf(const Op& op) {
  const auto slot = op.inputs.find(IsLoop(op.type) ? "Condition" : "Cond");
  SCULL_CHECK(slot != op.inputs.end() && slot->second.size() == 1, "a {} op must have one condition",
              op.type);
  return slot->second[0];
}

void BlockAccess::Visit(size_t index, size_t depth) {
  const auto [entry, is_new] = variables_.try_emplace(index);
  SCULL_CHECK(is_new, "block {} is run by more than one op, or by itself", index);
  CheckLimit(depth, kDeepestBlocks, "levels of nested blocks");
  Variables& used = entry->second;
  const Block& block = program_.blocks[index];
  const auto is_outer = [&](const std::string& name) {
    const auto var = block.vars.find(name);
    return var == block.vars.end() || var->second.is_parameter;
  };
  for (const Op& op : block.ops) {
    if (RunsBlock(op)) Visit(BlockOf(op), depth + 1);
    ForEachRead(op, [&](const std::string& name) {
      if (is_outer(name) && !used.writes.contains(name)) used.reads.insert(name);
    });
    ForEachWrite(op, [&](const std::string& name) {
      if (is_outer(name)) used.writes.insert(name);
    });
  }
}

bool Asserts(const Op& op, const Program& program, const BlockAccess& access) {
  if (!RunsBlock(op)) return op.type == "assert";
  return std::ranges::any_of(program.blocks[access.BlockOf(op)].ops,
                             [&](const Op& inner) { return Asserts(inner, program, access); });
}

std::vector<size_t> BlockAccess::FindNeededOps(size_t block,
                                               std::span<const std::string_view> results) const {
  const std::vector<Op>& ops = program_.blocks[block].ops;
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_set<std::string_view> needed(results.begin(), results.end(), 4 * ops.size(), {}, {},
                                                   &memory);
  std::vector<size_t> positions;
  for (size_t position = ops.size(); position-- > 0;) {
    const Op& op = ops[position];
    bool is_needed = Asserts(op, program_, *this);
    // A block may not run, and then the earlier value lives on.
    const bool replaces = !RunsBlock(op);
    ForEachWrite(op, [&](const std::string& name) {
      is_needed |= replaces ? needed.erase(name) > 0 : needed.contains(name);
    });
    if (!is_needed) continue;
    ForEachRead(op, [&](const std::string& name) { needed.insert(name); });
    if (!replaces) ForEachWrite(op, [&](const std::string& name) { needed.insert(name); });
    positions.push_back(position);
  }
  std::ranges::reverse(positions);
  return positions;
}

}  // namespace scull::internal
