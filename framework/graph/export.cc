#include "framework/graph/export.h"

#include <set>

#include "framework/dataflow.h"
#include "framework/graph/import.h"

namespace scull::internal {

Exporter::~Exporter() {
  for (const std::string& name : unused_names_) block_.vars.erase(name);
}

void Exporter::SetName(Value value, std::string name) {
  if (names_.size() <= value->id) names_.resize(value->id + 1);
  names_[value->id] = std::move(name);
}

const std::string& Exporter::NameOf(Value value, std::string_view base) {
  if (value->id >= names_.size() || names_[value->id].empty()) {
    if (!value->variable.empty() && value->assigned_by < 0) {
      SetName(value, value->variable);
    } else {
      SetName(value, DeclareNew(block_, value->variable.empty() ? std::string(base) : UniqueName(value)));
      unused_names_.insert(names_[value->id]);
    }
  }
  return names_[value->id];
}

const std::string& Exporter::Declare(Value value, std::string_view base) {
  const std::string& name = NameOf(value, base);
  unused_names_.erase(name);
  Var& var = block_.vars[name];
  // A feed or a parameter that an op updates in place keeps its own type.
  if (value->assigned_by < 0 || name != value->variable) var.type = value.type();
  var.stop_gradient |= value->stop_gradient;
  var.is_parameter |= value->is_parameter;
  return name;
}

SlotMap Exporter::Spell(const Slots<Value>& slots, const std::vector<SlotInfo>& schema,
                        const std::string& base) {
  SlotMap spelled;
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    for (const Value value : slots[slot])
      spelled[schema[slot].name].emplace_back(value ? Declare(value, base) : kNoVariable);
  }
  return spelled;
}

void Exporter::Update(const Node& node) {
  Op& op = block_.ops[node.origin.position];
  if (IsOpaque(node)) {
    auto input = node.inputs.all().begin();
    auto output = node.outputs.all().begin();
    ForEachVariable(op.inputs, [&](std::string& name) { name = Declare(*input++); });
    ForEachVariable(op.outputs, [&](std::string& name) { name = Declare(*output++); });
    return;
  }
  if (node.body) {
    op.inputs = {{node.info->inputs[0].name, {Declare(node.inputs.First(0))}}};
    op.outputs.clear();
    std::set<std::string> reads;
    ForEachRead(node, [&](Value value) {
      const bool is_outer = value->producer != nullptr ? value->producer->region == node.region
                                                       : value->assigned_by < 0 && !value->variable.empty();
      if (is_outer) reads.insert(Declare(value));
    });
    op.inputs[node.info->inputs[1].name].assign(reads.begin(), reads.end());
  } else {
    // Empty slots stay, as Paddle looks for some.
    for (auto& [slot, names] : Spell(node.inputs, node.info->inputs, op.type))
      op.inputs[slot] = std::move(names);
  }
  for (auto& [slot, names] : Spell(node.outputs, node.info->outputs, op.type))
    op.outputs[slot] = std::move(names);
}

void Exporter::Append(const Node& node) {
  const std::string base = node.type() + "@TEMPORARY";
  // Paddle fills in no defaults for grad ops.
  block_.ops.push_back({node.type(), Spell(node.inputs, node.info->inputs, base),
                        Spell(node.outputs, node.info->outputs, base),
                        DeclaredAttrs(*node.info, node.attrs)});
}

}  // namespace scull::internal
