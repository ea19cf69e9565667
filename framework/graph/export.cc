#include "framework/graph/export.h"

#include <set>
#include <utility>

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

void Exporter::Append(Node& node, Block& to) {
  if (node.body) return AppendWithBody(node, to);
  // A program spells an op for tensor arrays as that for tensors.
  constexpr std::string_view kOfArray = "_of_array";
  std::string type = node.type();
  if (type.ends_with(kOfArray)) type = WithoutPrivatePrefix(type.substr(0, type.size() - kOfArray.size()));
  const std::string base = type + "@TEMPORARY";
  // Paddle fills in no defaults for grad ops.
  to.ops.push_back({type, Spell(node.inputs, node.info->inputs, base),
                    Spell(node.outputs, node.info->outputs, base), DeclaredAttrs(*node.info, node.attrs)});
}

void Exporter::AppendCopy(Value from, Value to, Block& block) {
  if (from != from->graph->nothing())
    block.ops.push_back({"assign", {{"X", {Declare(from)}}}, {{"Out", {Declare(to)}}}});
}

void Exporter::Localize(Value value, Block& block) { locals_.emplace_back(NameOf(value), &block); }

// Each output is a variable that holds the earlier value at first, and that the block assigns last. A loop
// reads it into a variable of the block's own, so that no result is overwritten before it is assigned.
void Exporter::AppendWithBody(Node& node, Block& to) {
  const std::span<const Value> outputs = node.outputs[0];
  const std::vector<Value>& carried = node.body->parameters;
  const auto index_of = [&](const Block& block) {
    return &block == &block_ ? 0 : 1 + std::ranges::find(blocks_, &block, [](const Block& each) {
                                     return &each;
                                   }) - blocks_.begin();
  };
  Block& body = blocks_.emplace_back(Block{static_cast<int>(index_of(to))});
  for (size_t i = 0; i < outputs.size(); ++i) AppendCopy(node.inputs[1][i], outputs[i], to);
  for (size_t i = 0; i < carried.size(); ++i) {
    if (carried[i]->uses.empty()) continue;
    AppendCopy(outputs[i], carried[i], body);
    Localize(carried[i], body);
  }
  for (Node* inner : FindNeededNodes(*node.body)) {
    Append(*inner, body);
    for (const Value output : inner->outputs.all()) {
      if (output) Localize(output, body);
    }
  }
  for (size_t i = 0; i < outputs.size(); ++i) AppendCopy(node.body->results()[i], outputs[i], body);

  Op op{.type = node.type(), .attrs = DeclaredAttrs(*node.info, node.attrs)};
  op.attrs.insert_or_assign("sub_block", Attribute(AttrType::kBlock, {int64_t{index_of(body)}}));
  op.inputs[node.info->inputs[0].name] = {Declare(carried.empty() ? node.inputs.First(0) : outputs[0])};
  std::set<std::string> reads;
  for (const Op& inner : body.ops)
    ForEachVariable(inner.inputs, [&](const std::string& name) { reads.insert(name); });
  for (const auto& [name, block] : locals_) reads.erase(block == &body ? name : "");
  op.inputs[node.info->inputs[1].name].assign(reads.begin(), reads.end());
  for (const Value output : outputs) op.outputs["Out"].push_back(Declare(output));
  op.outputs[node.info->outputs[1].name] = {scopes_.emplace_back(DeclareNew(block_, "@SCOPE"))};
  to.ops.push_back(std::move(op));
}

std::vector<Block> Exporter::TakeBlocks(const Var& scope) {
  for (const std::string& name : scopes_) block_.vars[name] = scope;
  for (const auto& [name, block] : std::exchange(locals_, {})) block->vars.insert(block_.vars.extract(name));
  return {std::make_move_iterator(blocks_.begin()), std::make_move_iterator(blocks_.end())};
}

}  // namespace scull::internal
