#include "formats/pir/emitter.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "framework/dataflow.h"
#include "framework/limits.h"
#include "framework/registry.h"
#include "framework/text.h"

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

Symbol& Emitter::DeclareAs(const std::string& name, const Var& var) {
  CheckLimit(symbols_.size() + 1, kMostVariables, "variables");
  block().vars[name] = var;
  return symbols_.emplace_back(Symbol{name, var.type, block_});
}

Symbol& Emitter::Declare(const std::string& wanted, const Var& var) {
  std::string name = names_.contains(wanted) ? wanted + '_' : wanted;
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
    Block& home = program_.blocks[symbol.block];
    home.vars[symbol.name] = {symbol.type};
    home.ops.push_back(std::move(*symbol.deferred));
    symbol.deferred.reset();
  }
  return symbol.name;
}

Op Emitter::OpFrom(const Draft& draft) {
  CheckLimit(++op_count_, kMostOps, "ops");
  Op op{.type = draft.type, .attrs = draft.attrs};
  for (const auto& [slot, symbols] : draft.inputs) {
    for (Symbol* symbol : symbols) op.inputs[slot].push_back(Read(*symbol));
  }
  for (const auto& [slot, symbols] : draft.outputs) {
    for (Symbol* symbol : symbols) op.outputs[slot].push_back(Read(*symbol));
  }
  return op;
}

void Emitter::Append(const Draft& draft) {
  Op op = OpFrom(draft);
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

void Emitter::Override(Draft& draft, const OpInfo& info, int attr, Symbols tensors) {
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
  draft.inputs[slot->name] = std::move(tensors);
  // Paddle wants some attributes even so.
  draft.attrs.emplace(declared.name, declared.default_value
                                         ? declared.default_value->attribute
                                         : Attribute(declared.type, Elements(is_list ? 0 : 1, int64_t{0})));
}

void Emitter::ConformToSchema(Draft& draft) {
  const OpInfo* info = FindOp(draft.type);
  SCULL_CHECK(info != nullptr, "needs {}", draft.type);
  const auto find = [&](const std::string& name) {
    return std::ranges::find(info->attrs, name, &AttrInfo::name);
  };
  for (const auto& [name, tensors] : draft.settings) {
    const auto declared = find(name);
    SCULL_CHECK(declared != info->attrs.end(), "needs {} of {}", name, draft.type);
    const std::optional<Elements> elements = ConstantElements(tensors);
    // A number that a float attribute would round stays a tensor.
    if (elements && (!HoldsFloats(declared->type) || std::ranges::all_of(*elements, FitsFloat32))) {
      draft.attrs.insert_or_assign(name, Attribute(declared->type, *elements));
    } else {
      Override(draft, *info, static_cast<int>(declared - info->attrs.begin()), tensors);
    }
  }
  for (auto& attr : draft.attrs) {
    const auto declared = find(attr.first);
    const AttrType type = declared == info->attrs.end() ? UsualType(attr.second) : declared->type;
    attr.second = Concerning(attr.first, [&] { return attr.second.As(type); });
  }
}

void Emitter::Emit(Draft draft) {
  ConformToSchema(draft);
  Append(draft);
}

Symbol& Emitter::Compute(Draft draft, const TensorType& type) {
  Symbol& out = Temporary(type);
  draft.outputs["Out"].assign(1, &out);
  Emit(std::move(draft));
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

void Emitter::Defer(Draft draft, std::optional<Elements> elements) {
  ConformToSchema(draft);
  Symbol& out = *draft.outputs.at("Out")[0];
  out.deferred = OpFrom(draft);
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
