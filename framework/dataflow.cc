#include "framework/dataflow.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "framework/blocks.h"
#include "framework/messages.h"
#include "framework/registry.h"

namespace scull::internal {
namespace {

std::string SuggestVariables(const Block& block, const std::string& part) {
  constexpr size_t kMostSuggestions = 6;
  std::vector<std::string> names;
  for (const auto& [name, var] : block.vars) {
    if (names.size() < kMostSuggestions && name.find(part) != std::string::npos) names.push_back(name);
  }
  return names.empty() ? "" : "; it has " + Join(names);
}

}  // namespace

bool Writes(const Op& op, const std::string& name) {
  return std::ranges::any_of(op.outputs,
                             [&](const auto& slot) { return std::ranges::count(slot.second, name) > 0; });
}

void CheckHasVariable(const Program& program, const std::string& name) {
  SCULL_CHECK(!program.blocks.empty(), "the program has no blocks");
  const Block& block = program.blocks[0];
  SCULL_CHECK(block.vars.contains(name) || std::ranges::count(program.feeds, name) > 0 ||
                  std::ranges::any_of(block.ops, [&](const Op& op) { return Writes(op, name); }),
              "the program has no variable '{}'{}", name, SuggestVariables(block, name));
}

std::vector<std::string> FindImpliedFeeds(const Program& program) {
  const Block& block = program.blocks[0];
  std::vector<std::string> feeds;
  std::unordered_set<std::string_view> seen;
  const BlockAccess access(program);
  for (const Op& op : block.ops) {
    access.ForEachRead(op, [&](const std::string& name) {
      const auto var = block.vars.find(name);
      if (seen.insert(name).second && var != block.vars.end() && !var->second.is_parameter &&
          !var->second.type.is_array)
        feeds.push_back(name);
    });
    access.ForEachWrite(op, [&](const std::string& name) { seen.insert(name); });
  }
  return feeds;
}

std::vector<size_t> FindNeededOps(const Program& program) {
  SCULL_CHECK(!program.fetches.empty(), "the program fetches nothing; name the variables to compute");
  for (const std::string& name : program.fetches) CheckHasVariable(program, name);
  return BlockAccess(program).FindNeededOps(
      0, std::vector<std::string_view>(program.fetches.begin(), program.fetches.end()));
}

std::vector<std::string> FindUnsupportedTypes(const Program& program, const std::vector<size_t>& positions) {
  std::vector<const Op*> pending;
  pending.reserve(positions.size());
  for (const size_t position : positions) pending.push_back(&program.blocks[0].ops[position]);
  std::set<int64_t> visited_blocks{0};
  std::set<std::string> unsupported;
  while (!pending.empty()) {
    const Op& op = *pending.back();
    pending.pop_back();
    if (FindOp(op.type) == nullptr || IsPrivateOp(op.type)) unsupported.insert(op.type);
    for (const int64_t block : SubBlocks(op)) {
      SCULL_CHECK(block >= 0 && block < std::ssize(program.blocks),
                  "a {} op runs block {}, which does not exist", op.type, block);
      if (!visited_blocks.insert(block).second) continue;
      for (const Op& inner : program.blocks[block].ops) pending.push_back(&inner);
    }
  }
  return {unsupported.begin(), unsupported.end()};
}

void CheckSupported(const Program& program, const std::vector<size_t>& positions) {
  const std::vector<std::string> types = FindUnsupportedTypes(program, positions);
  SCULL_CHECK(types.empty(), "unsupported op type{}: {}", types.size() == 1 ? "" : "s", Join(types));
}

std::string UnusedName(const Block& block, const std::string& base) {
  if (!block.vars.contains(base)) return base;
  // Counting on from the number of variables, not from 1, keeps many requests for one base cheap.
  for (size_t number = block.vars.size();; ++number) {
    if (std::string name = Format("{}@{}", base, number); !block.vars.contains(name)) return name;
  }
}

std::string DeclareNew(Block& block, const std::string& base) {
  return block.vars.try_emplace(UnusedName(block, base)).first->first;
}

Var VarLike(const Tensor& tensor) {
  return {{tensor.dtype(), tensor.shape(), Lod::Unknown(tensor.lod().levels())}};
}

}  // namespace scull::internal
