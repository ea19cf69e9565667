#include <unordered_set>

#include "framework/dataflow.h"
#include "scull/transforms.h"

namespace scull {

Program Prune(Program program, std::vector<std::string> fetches) {
  program.fetches = std::move(fetches);
  std::vector<Op> kept;
  for (const size_t position : internal::FindNeededOps(program)) {
    kept.push_back(std::move(program.blocks[0].ops[position]));
  }
  program.blocks[0].ops = std::move(kept);

  std::unordered_set<std::string> used(program.fetches.begin(), program.fetches.end());
  for (const Block& block : program.blocks) {
    for (const Op& op : block.ops) {
      for (const SlotMap* slots : {&op.inputs, &op.outputs}) {
        internal::ForEachVariable(*slots, [&](const std::string& name) { used.insert(name); });
      }
    }
  }
  std::erase_if(program.blocks[0].vars, [&](const auto& var) { return !used.contains(var.first); });
  std::erase_if(program.feeds, [&](const std::string& name) { return !used.contains(name); });
  return program;
}

}  // namespace scull
