#include "executor/named_call.h"

#include "framework/checked_op.h"
#include "framework/dataflow.h"
#include "framework/messages.h"
#include "framework/registry.h"

namespace scull::internal {
namespace {

std::string AddVariable(SlotMap& slots, const std::string& slot, std::string_view side) {
  std::vector<std::string>& names = slots[slot];
  return names.emplace_back(Format("{} {}{}", side, slot, names.empty() ? "" : Format("[{}]", names.size())));
}

}  // namespace

NamedCall::NamedCall(const std::vector<std::string>& output_slots, const std::string& type,
                     const TensorSlots& input_slots, const AttributeMap& attrs)
    : op{.type = type, .attrs = attrs} {
  SCULL_CHECK(!output_slots.empty(), "{}: name at least one output", type);
  for (const auto& [slot, tensors] : input_slots) {
    for (const Tensor& tensor : tensors) {
      SCULL_CHECK(tensor.type().known(), "{}: a tensor of input {} has no value", type, slot);
      inputs[AddVariable(op.inputs, slot, "input")] = tensor;
    }
  }
  for (const std::string& slot : output_slots) outputs.push_back(AddVariable(op.outputs, slot, "output"));
  for (const SlotInfo& slot : GetOp(type).outputs) {
    if (!slot.Has(kOptional) && !op.outputs.contains(slot.name)) AddVariable(op.outputs, slot.name, "output");
  }
  Concerning(type, [&] { CheckOp(op); });
}

Program ProgramOf(const Op& op, const TensorMap& values) {
  Program program;
  Block& block = program.blocks[0];
  ForEachVariable(op.inputs, [&](const std::string& name) {
    if (block.vars.try_emplace(name, VarLike(values.at(name))).second) program.feeds.push_back(name);
  });
  ForEachVariable(op.outputs, [&](const std::string& name) { program.fetches.push_back(name); });
  block.ops.push_back(op);
  return program;
}

}  // namespace scull::internal
