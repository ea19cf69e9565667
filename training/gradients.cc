#include "training/gradients.h"

#include <algorithm>
#include <set>
#include <unordered_set>
#include <utility>

#include "framework/backward.h"
#include "framework/blocks.h"
#include "framework/dataflow.h"
#include "framework/gradients.h"
#include "framework/registry.h"
#include "training/program_edits.h"

namespace scull::internal {
namespace {

using Names = std::vector<std::string>;

// Fetching these too keeps their ops, so that messages count the ops as the user's file does.
Names FindRunnableFetches(const Program& program) {
  const BlockAccess access(program);
  const std::vector<Op>& ops = program.blocks[0].ops;
  std::unordered_set<std::string_view> unrunnable;
  for (size_t position = 0; position < ops.size(); ++position) {
    const Op& op = ops[position];
    bool is_runnable = FindUnsupportedTypes(program, {position}).empty();
    access.ForEachRead(op, [&](const std::string& name) { is_runnable &= !unrunnable.contains(name); });
    access.ForEachWrite(op, [&](const std::string& name) {
      if (!is_runnable) unrunnable.insert(name);
      if (is_runnable && !RunsBlock(op)) unrunnable.erase(name);
    });
  }
  Names runnable = program.fetches;
  std::erase_if(runnable, [&](const std::string& name) { return unrunnable.contains(name); });
  return runnable;
}

// The backward pass takes the gradient of the loss as a feed. It is 1.
void SeedWithOne(Program& program, const std::string& loss) {
  const std::string seed = GradName(loss);
  std::erase(program.feeds, seed);
  std::vector<Op>& ops = program.blocks[0].ops;
  const auto last_writer =
      std::find_if(ops.rbegin(), ops.rend(), [&](const Op& op) { return Writes(op, loss); });
  const auto first_reader = std::find_if(last_writer.base(), ops.end(), [&](const Op& op) {
    return std::ranges::any_of(op.inputs,
                               [&](const auto& slot) { return std::ranges::count(slot.second, seed) > 0; });
  });
  ops.insert(first_reader, {"fill_any_like", {{"X", {loss}}}, {{"Out", {seed}}}, {{"value", 1.0F}}});
}

}  // namespace

Names FindReachedParameters(const Program& program, const std::string& loss) {
  const Block& block = program.blocks[0];
  std::set<std::string> reached;
  const auto reach = [&](const std::string& name) {
    const auto var = block.vars.find(name);
    if (var == block.vars.end() || !var->second.stop_gradient) reached.insert(name);
  };
  reach(loss);
  const BlockAccess access(program);
  for (auto op = block.ops.rbegin(); op != block.ops.rend(); ++op) {
    const OpInfo* info = FindOp(op->type);
    if (info == nullptr) continue;  // The loss does not need it.
    size_t passed = 0;
    if (RunsBlock(*op)) {  // It may not run, so earlier values are still reached.
      access.ForEachWrite(*op, [&](const std::string& name) { passed += reached.count(name); });
      if (passed > 0) std::ranges::for_each(access.Of(*op).reads, reach);
      continue;
    }
    for (const std::string& name : Differentiable(op->outputs, info->outputs)) passed += reached.erase(name);
    if (passed > 0) std::ranges::for_each(Differentiable(op->inputs, info->inputs), reach);
  }
  Names parameters;
  std::ranges::copy_if(reached, std::back_inserter(parameters), [&](const std::string& name) {
    const auto var = block.vars.find(name);
    return var != block.vars.end() && var->second.is_parameter && IsFloat(var->second.type.dtype);
  });
  return parameters;
}

std::vector<Gradient> AppendParameterGradients(Program& program, const std::string& loss,
                                               const Names& parameters) {
  for (const std::string& name : FindAssignedParameters(program)) program.fetches.push_back(name);
  program.fetches = FindRunnableFetches(program);
  program = AppendBackward(std::move(program), {loss}, parameters, StopGradient::kHeeded);
  SeedWithOne(program, loss);
  std::vector<Gradient> gradients;
  for (const std::string& name : parameters) gradients.push_back({name, GradName(name)});
  return gradients;
}

}  // namespace scull::internal
