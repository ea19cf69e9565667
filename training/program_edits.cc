#include "training/program_edits.h"

#include <algorithm>
#include <set>

#include "framework/dataflow.h"
#include "framework/graph/program_types.h"
#include "framework/messages.h"
#include "framework/registry.h"
#include "scull/transforms.h"

namespace scull::internal {

bool IsOneOf(const Op& op, std::initializer_list<std::string_view> types) {
  return std::ranges::count(types, op.type) > 0;
}

// A view that is also pointwise is a plain copy.
bool IsReshape(const Op& op) {
  const OpInfo* info = FindOp(op.type);
  return info != nullptr && info->Is(kView) && !info->Is(kPointwise);
}

bool IsMatrixProduct(const Op& op) {
  return IsOneOf(op, {"bmm", "matmul", "matmul_v2", "mul"}) && HasInput(op, "Y");
}

bool IsBackwardOrUpdate(const Op& op) {
  constexpr int64_t kBackwardOrOptimizer = 1 | 2;
  const auto role = op.attrs.find("op_role");
  return IsOptimizer(op) ||
         (role != op.attrs.end() &&
          (std::get<int64_t>(role->second.As(AttrType::kLong).elements()[0]) & kBackwardOrOptimizer) != 0);
}

std::string Call(Program& program, const std::string& type, SlotMap inputs, AttributeMap attrs,
                 const std::string& slot) {
  Block& block = program.blocks[0];
  std::string result = DeclareNew(block, Format("{}@{}", type, slot));
  block.ops.push_back({type, std::move(inputs), {{slot, {result}}}, std::move(attrs)});
  return result;
}

bool IsCopy(const Op& op) {
  return op.type == "assign" || (op.type == "scale" && AttrOf(op, "scale") == 1.0F &&
                                 AttrOf(op, "bias") == 0.0F && !HasInput(op, "ScaleTensor"));
}

Writers::Writers(const Program& program) {
  for (const Op& op : program.blocks[0].ops)
    ForEachVariable(op.outputs, [&](const std::string& name) { writers_[name].push_back(&op); });
}

const Op* Writers::FindSource(std::string& name, bool (*is_passed)(const Op&)) const {
  for (const Op* reader = nullptr;; name = reader->inputs.at("X")[0]) {
    const auto found = writers_.find(name);
    if (found == writers_.end()) return nullptr;
    const auto behind =
        reader == nullptr ? found->second.end() : std::ranges::lower_bound(found->second, reader);
    if (behind == found->second.begin()) return nullptr;
    reader = *std::prev(behind);
    if (!is_passed(*reader) || !HasInput(*reader, "X")) return reader;
  }
}

TensorType InferTypeOf(const Program& program, const std::string& name) {
  Program inferred = program;
  inferred.fetches = {name};
  DeclareValues(inferred);
  return inferred.blocks[0].vars[inferred.fetches[0]].type;
}

std::string ListSome(const std::vector<std::string>& names) {
  constexpr size_t kMostListed = 12;
  return Join(std::span(names).first(std::min(names.size(), kMostListed))) +
         (names.size() > kMostListed ? " and more" : "");
}

Program WithAnyBatch(Program program) {
  for (const std::string& feed : program.feeds) {
    Shape& shape = program.blocks[0].vars[feed].type.shape;
    if (shape.rank() > 0) shape[0] = kUnknownSize;
  }
  return program;
}

bool HasUpdateOps(const Program& program) { return std::ranges::any_of(program.blocks[0].ops, IsOptimizer); }

std::vector<std::string> FindAssignedParameters(const Program& program) {
  const Block& block = program.blocks[0];
  std::set<std::string> names;
  for (const Op& op : block.ops) {
    ForEachVariable(op.outputs, [&](const std::string& name) {
      if (const auto var = block.vars.find(name); var != block.vars.end() && var->second.is_parameter)
        names.insert(name);
    });
  }
  return {names.begin(), names.end()};
}

Program ForwardPart(Program program, const std::string& fallback) {
  if (program.feeds.empty()) program.feeds = FindImpliedFeeds(program);
  if (program.fetches.empty() && !fallback.empty()) program.fetches = {fallback};
  if (!HasUpdateOps(program)) return program;

  std::vector<Op>& ops = program.blocks[0].ops;
  std::erase_if(ops, IsBackwardOrUpdate);
  std::vector<std::string> fetches = program.fetches;
  std::erase_if(fetches, [&](const std::string& name) {
    return std::ranges::none_of(ops, [&](const Op& op) { return Writes(op, name); });
  });
  if (!fallback.empty() && fetches.empty()) fetches = {fallback};
  std::vector<std::string> kept = fetches;
  kept.insert(kept.end(), program.feeds.begin(), program.feeds.end());
  if (!fallback.empty()) kept.push_back(fallback);
  program = Prune(std::move(program), kept);
  program.fetches = std::move(fetches);
  return program;
}

}  // namespace scull::internal
