#include "formats/pir/emitter.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "framework/dataflow.h"
#include "framework/limits.h"
#include "framework/messages.h"
#include "framework/registry.h"

namespace scull::internal::pir {
namespace {

bool HoldsFloats(AttrType type) { return type == AttrType::kFloat || type == AttrType::kFloats; }

// For an attribute that the schema ignores, and so gives no type.
AttrType UsualType(const Attribute& value) {
  const auto elements = value.elements();
  const bool is_list = IsList(value.type());
  if (elements.empty() || std::holds_alternative<int64_t>(elements[0]))
    return is_list ? AttrType::kInts : AttrType::kInt;
  if (std::holds_alternative<bool>(elements[0])) return is_list ? AttrType::kBools : AttrType::kBool;
  if (std::holds_alternative<double>(elements[0])) return is_list ? AttrType::kFloats : AttrType::kFloat;
  return value.type();
}

const SlotInfo* FindOverridingSlot(const OpInfo& info, int attr, bool takes_entries) {
  const auto found = std::ranges::find_if(info.inputs, [&](const SlotInfo& slot) {
    return slot.overridden_attr == attr && slot.Has(kList) == takes_entries;
  });
  return found == info.inputs.end() ? nullptr : &*found;
}

}  // namespace

std::optional<Elements> ConstantElements(const Symbols& symbols) {
  Elements all;
  for (const Symbol* symbol : symbols) {
    if (!symbol->elements) return std::nullopt;
    all.insert(all.end(), symbol->elements->begin(), symbol->elements->end());
  }
  return all;
}

bool FitsFloat32(const Attribute::Element& number) {
  const double value = std::get<double>(Attribute(AttrType::kDouble, {number}).elements()[0]);
  return std::isnan(value) || value == static_cast<float>(value);
}

Symbol& Only(const SymbolMap& slots, std::string_view slot) {
  const auto found = slots.find(slot);
  SCULL_CHECK(found != slots.end() && found->second.size() == 1, "{} is not one tensor", slot);
  return *found->second[0];
}

const Attribute& PendingOp::Attr(std::string_view name) const {
  const auto found = attrs.find(name);
  SCULL_CHECK(found != attrs.end(), "no {}", name);
  return found->second;
}

bool PendingOp::FoldNumber(const std::string& name) {
  const auto setting = settings.find(name);
  if (setting == settings.end()) return true;
  const std::optional<Elements> elements = ConstantElements(setting->second);
  if (!elements) return false;
  attrs.insert_or_assign(name, Attribute(AttrType::kScalar, *elements));
  settings.erase(setting);
  return true;
}

Symbol& Emitter::DeclareAs(const std::string& name, const Var& var) {
  CheckLimit(symbols_.size() + 1, kMostVariables, "variables");
  block().vars[name] = var;
  return symbols_.emplace_back(Symbol{name, var.type, block_});
}

Symbol& Emitter::Declare(const std::string& wanted, const Var& var) {
  if (Reserve(wanted)) return DeclareAs(wanted, var);
  std::string name = wanted + '_';
  for (size_t number = names_.size(); !Reserve(name); ++number) name = Format("{}_{}", wanted, number);
  return DeclareAs(name, var);
}

void Emitter::SetSubject(std::string name) {
  subject_ = std::move(name);
  temporaries_ = 0;
}

Symbol& Emitter::Temporary(const TensorType& type) {
  return Declare(Format("{}.tmp_{}", subject_, temporaries_++), {type});
}

const std::string& Emitter::Read(Symbol& symbol) {
  if (symbol.deferred) {
    const std::unique_ptr<PendingOp> constant = std::move(symbol.deferred);
    ConformToSchema(*constant);
    program_.blocks[symbol.block].vars[symbol.name] = {symbol.type};
    program_.blocks[symbol.block].ops.push_back(OpFrom(std::move(*constant)));
  }
  return symbol.name;
}

Op Emitter::OpFrom(PendingOp pending) {
  CheckLimit(++op_count_, kMostOps, "ops");
  Op op{.type = std::move(pending.type), .attrs = std::move(pending.attrs)};
  for (const auto& [slot, symbols] : pending.inputs) {
    for (Symbol* symbol : symbols) op.inputs[slot].push_back(Read(*symbol));
  }
  for (const auto& [slot, symbols] : pending.outputs) {
    for (Symbol* symbol : symbols) op.outputs[slot].push_back(Read(*symbol));
  }
  return op;
}

void Emitter::Append(PendingOp pending) {
  Op op = OpFrom(std::move(pending));
  block().ops.push_back(std::move(op));
}

Symbol& Emitter::Gather(const Symbols& entries) {
  const DType dtype = entries[0]->type.dtype;
  const TensorType list{dtype, {std::ssize(entries)}};
  Symbols parts;
  for (Symbol* entry : entries) {
    parts.push_back(&Temporary({dtype, {1}}));
    Emit({"reshape2",
          {{"X", {&Cast(*entry, dtype)}}},
          {{"Out", {parts.back()}}, {"XShape", {&Temporary({dtype})}}},
          {{"shape", std::vector{1}}}});
  }
  return Compute({"concat", {{"X", parts}}}, list);
}

Symbols Emitter::Scatter(Symbol& list) {
  const int64_t count = list.type.shape.Count();
  SCULL_CHECK(count > 0 && count <= std::numeric_limits<uint16_t>::max(), "a list of unknown length");
  Symbols entries(count);
  for (Symbol*& entry : entries) entry = &Temporary({list.type.dtype, {1}});
  Emit({"split", {{"X", {&list}}}, {{"Out", entries}}, {{"num", count}}});
  return entries;
}

void Emitter::Override(PendingOp& pending, const OpInfo& info, int attr, Symbols tensors) {
  const AttrInfo& declared = info.attrs[attr];
  const bool is_list = IsList(declared.type);
  const bool has_entries = is_list && (tensors.size() > 1 || tensors[0]->type.shape.rank() == 0);
  const SlotInfo* slot = FindOverridingSlot(info, attr, has_entries);
  if (slot == nullptr) {
    slot = FindOverridingSlot(info, attr, !has_entries);
    SCULL_CHECK(slot != nullptr, "a computed {}", declared.name);
    tensors = has_entries ? Symbols{&Gather(tensors)} : Scatter(*tensors[0]);
  }
  for (Symbol*& tensor : tensors) {
    if (!HoldsFloats(declared.type) && tensor->type.dtype != DType::kInt64)
      tensor = &Cast(*tensor, DType::kInt32);
  }
  pending.inputs[slot->name] = std::move(tensors);
  // Paddle wants some attributes even so.
  pending.attrs.emplace(declared.name, declared.default_value
                                           ? declared.default_value->attribute
                                           : Attribute(declared.type, Elements(is_list ? 0 : 1, int64_t{0})));
}

void Emitter::ConformToSchema(PendingOp& pending) {
  const OpInfo* info = FindOp(pending.type);
  SCULL_CHECK(info != nullptr, "needs {}", pending.type);
  const auto find = [&](const std::string& name) {
    return std::ranges::find(info->attrs, name, &AttrInfo::name);
  };
  for (const auto& [name, tensors] : pending.settings) {
    const auto declared = find(name);
    SCULL_CHECK(declared != info->attrs.end(), "needs {} of {}", name, pending.type);
    const std::optional<Elements> elements = ConstantElements(tensors);
    // A number that a float attribute would round stays a tensor.
    if (elements && (!HoldsFloats(declared->type) || std::ranges::all_of(*elements, FitsFloat32))) {
      pending.attrs.insert_or_assign(name, Attribute(declared->type, *elements));
    } else {
      Override(pending, *info, static_cast<int>(declared - info->attrs.begin()), tensors);
    }
  }
  for (auto& attr : pending.attrs) {
    const auto declared = find(attr.first);
    const AttrType type = declared == info->attrs.end() ? UsualType(attr.second) : declared->type;
    if (attr.second.type() != type)
      attr.second = Concerning(attr.first, [&] { return attr.second.As(type); });
  }
}

void Emitter::Emit(PendingOp pending) {
  ConformToSchema(pending);
  Append(std::move(pending));
}

void Emitter::Expand(PendingOp pending, const std::function<void(Builder&)>& define) {
  ConformToSchema(pending);
  std::unordered_map<std::string_view, const TensorType*> types;
  for (const SymbolMap* side : {&pending.inputs, &pending.outputs}) {
    for (const auto& [slot, symbols] : *side) {
      for (const Symbol* symbol : symbols) types.emplace(symbol->name, &symbol->type);
    }
  }
  const Surroundings variables{[&](const std::string& name) { return *types.at(name); },
                               [&](const TensorType& type) { return Temporary(type).name; }};
  for (Op& op : ExpandOp(OpFrom(std::move(pending)), define, variables)) block().ops.push_back(std::move(op));
  CheckLimit(block().ops.size(), kMostOps, "ops");
}

Symbol& Emitter::Compute(PendingOp pending, const TensorType& type) {
  Symbol& out = Temporary(type);
  pending.outputs["Out"].assign(1, &out);
  Emit(std::move(pending));
  return out;
}

Symbol& Emitter::Cast(Symbol& x, DType dtype) {
  if (x.type.dtype == dtype) return x;
  const AttributeMap attrs{{"in_dtype", static_cast<int>(x.type.dtype)},
                           {"out_dtype", static_cast<int>(dtype)}};
  return Compute({"cast", {{"X", {&x}}}, {}, attrs}, {dtype, x.type.shape});
}

void Emitter::Assign(Symbol& from, Symbol& to) {
  if (&from != &to) Append({"assign", {{"X", {&from}}}, {{"Out", {&to}}}});
}

void Emitter::Defer(PendingOp pending, std::optional<Elements> elements) {
  Symbol& out = Only(pending.outputs, "Out");
  out.deferred = std::make_unique<PendingOp>(std::move(pending));
  out.elements = std::move(elements);
  block().vars.erase(out.name);
}

void Emitter::OpenBlock() {
  program_.blocks.push_back({block_});
  block_ = static_cast<int>(program_.blocks.size()) - 1;
}

Op Emitter::CloseBlock(std::string type, const std::string& input_slot) {
  const auto outer_variables = [&](SlotMap Op::* side) {
    std::set<std::string> names;
    for (const Op& op : block().ops) {
      ForEachVariable(op.*side, [&](const std::string& name) {
        if (!block().vars.contains(name)) names.insert(name);
      });
    }
    return std::vector(names.begin(), names.end());
  };
  Op op{std::move(type),
        {{input_slot, outer_variables(&Op::inputs)}},
        {{"Out", outer_variables(&Op::outputs)}},
        {{"sub_block", Attribute(AttrType::kBlock, {int64_t{block_}})}}};
  block_ = block().parent;
  return op;
}

}  // namespace scull::internal::pir
