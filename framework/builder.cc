#include "scull/builder.h"

#include <algorithm>

#include "framework/checked_op.h"
#include "framework/graph/infer_types.h"
#include "framework/messages.h"
#include "framework/registry.h"

namespace scull {
namespace {

using internal::Node;
using internal::OpInfo;
using internal::SlotInfo;

// An attribute that does not convert is left at its default, for the caller to give.
internal::Attrs InheritAttrs(const OpInfo& info, const Node& source) {
  const std::vector<internal::AttrInfo>& own = source.info->attrs;
  if (source.info == &info) return source.attrs;
  internal::Attrs attrs = CopyAttrs(info, info.defaults);
  for (int i = 0; const internal::AttrInfo& attr : info.attrs) {
    if (const auto same = std::ranges::find(own, attr.hash, &internal::AttrInfo::hash);
        same != own.end() && IsList(same->type) == IsList(attr.type)) {
      const auto& value = source.attrs[same - own.begin()];
      attrs[i] = same->type == attr.type ? value : ReadAttr(attr, value->attribute);
    }
    ++i;
  }
  return attrs;
}

// `fallback` gives the values for a slot that is not among the arguments.
template <typename Fallback>
internal::Slots<Value> FillSlots(const std::vector<SlotInfo>& declared, const Builder::Arguments& arguments,
                                 const char* side, const Fallback& fallback) {
  for (const SlotValues& argument : arguments) {
    if (!argument.values.empty() && !Declares(declared, argument.slot))
      RefuseSlot(argument.slot, declared, side);
  }
  internal::Slots<Value> slots;

  for (const SlotInfo& slot : declared) {
    const auto given = std::ranges::find(arguments, slot.name, &SlotValues::slot);
    const std::span<const Value> values = given == arguments.end() ? fallback(slot) : given->values;
    CheckCount(slot, values.size(), side);
    for (const Value value : values) slots.Add(value);
    slots.EndSlot();
  }
  return slots;
}

}  // namespace

Builder::Builder(Node& source, Node& place)
    : source_(source),
      place_(place),
      origin_(&source.origin),
      outer_(std::exchange(source.region->graph->builder, this)) {}

Builder::~Builder() { place_.region->graph->builder = outer_; }

const std::string& Builder::type() const { return source_.type(); }
Value Builder::operator[](std::string_view slot) const { return source_.Input(slot); }
std::vector<Value> Builder::Inputs(std::string_view slot) const {
  return {source_.Inputs(slot).begin(), source_.Inputs(slot).end()};
}
size_t Builder::CountOutputs(std::string_view slot) const { return source_.Outputs(slot).size(); }

const Attribute& Builder::Attr(std::string_view name) const { return source_.Attr(name).attribute; }
int64_t Builder::Int(std::string_view name) const { return source_.Int(name); }
double Builder::Float(std::string_view name) const { return source_.Float(name); }
const std::string& Builder::String(std::string_view name) const { return source_.String(name); }
std::vector<int64_t> Builder::Ints(std::string_view name) const { return source_.Ints(name); }

Value Builder::NewValue() const { return source_.region->graph->NewValue(); }

Node& Builder::Add(std::string_view type, const Arguments& inputs, const Arguments& outputs,
                   const AttributeMap& attrs, Inherits inherits) {
  const OpInfo& info = internal::GetOp(type);
  const OpInfo& own = *source_.info;
  const auto inherit_input = [&](const SlotInfo& slot) {
    const bool is_inherited =
        slot.overridden_attr < 0
            ? inherits == Inherits::kAll
            : inherits != Inherits::kNothing && !attrs.contains(info.attrs[slot.overridden_attr].name);
    const auto same = std::ranges::find(own.inputs, slot.hash, &SlotInfo::hash);
    return is_inherited && same != own.inputs.end() ? source_.inputs[same - own.inputs.begin()]
                                                    : std::span<const Value>();
  };
  Value spare;
  const auto make_output = [&](const SlotInfo& slot) {
    return slot.Has(kOptional) ? std::span<const Value>() : std::span<const Value>(&(spare = NewValue()), 1);
  };
  const internal::Attrs fallbacks =
      inherits == Inherits::kNothing ? info.defaults : InheritAttrs(info, source_);
  SCULL_CHECK(!info.runs_block(), "a builder cannot add {}", type);
  internal::Operation<Value> op = Concerning(type, [&] {
    return internal::Operation<Value>{&info, FillSlots(info.inputs, inputs, "input", inherit_input),
                                      FillSlots(info.outputs, outputs, "output", make_output),
                                      CheckAttrs(info, attrs, fallbacks)};
  });
  SCULL_CHECK(std::ranges::count(op.inputs.all(), Value()) == 0, "{}: an input is absent", type);
  Node& node = internal::Graph::Insert(std::move(op), *origin_, place_);
  try {
    InferOutputs(node, /*names_inputs=*/false);
  } catch (const Error& error) {
    if (!postpones_errors_) Rephrase(error, Format("{}: {}", type, error.what()));
  }
  return node;
}

Value Builder::Call(std::string_view type, Value input, const AttributeMap& attrs) {
  const OpInfo& info = internal::GetOp(type);
  SCULL_CHECK(!info.inputs.empty(), "{} has no inputs", type);
  return Call(type, {{info.inputs[0].name, input}}, attrs);
}

Value Builder::Call(std::string_view type, const Arguments& inputs, const AttributeMap& attrs) {
  return Add(type, inputs, {{internal::GetOp(type).outputs.at(0).name, NewValue()}}, attrs,
             Inherits::kNothing)
      .result();
}

Value Builder::CallAlike(std::string_view type, const Arguments& inputs, const AttributeMap& attrs) {
  return Add(type, inputs, {{internal::GetOp(type).outputs.at(0).name, NewValue()}}, attrs, Inherits::kAll)
      .result();
}

std::vector<Value> Builder::CallFor(const std::vector<std::string_view>& outputs, std::string_view type,
                                    const Arguments& inputs, const AttributeMap& attrs) {
  Arguments slots;
  std::vector<Value> values;
  for (const std::string_view name : outputs) {
    const auto slot = std::ranges::find(slots, name, &SlotValues::slot);
    (slot == slots.end() ? slots.emplace_back(name, Value()) : *slot)
        .values.push_back(values.emplace_back(NewValue()));
  }
  Add(type, inputs, slots, attrs, Inherits::kNothing);
  return values;
}

void Builder::Set(std::string_view slot, std::span<const Value> values) {
  const std::span<const Value> outputs = source_.Outputs(slot);
  SCULL_CHECK(outputs.size() <= values.size(), "output {} has {} variables, but is set to {}", slot,
              outputs.size(), values.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] && values[i]) results_.emplace_back(outputs[i], values[i]);
  }
}

void Builder::Become(std::string_view type, const Arguments& inputs, const AttributeMap& attrs) {
  const OpInfo& info = internal::GetOp(type);
  Arguments outputs;
  for (size_t slot = 0; slot < source_.outputs.size(); ++slot) {
    const std::string& own = source_.info->outputs[slot].name;
    const bool is_named_alike = Declares(info.outputs, own);
    if ((!is_named_alike && slot > 0) || source_.outputs[slot].empty()) continue;
    std::vector<Value> values;
    for (const Value output : source_.outputs[slot]) values.push_back(output ? NewValue() : Value());
    Set(own, values);
    outputs.emplace_back(is_named_alike ? own : info.outputs.at(0).name, std::move(values));
  }
  Add(type, inputs, outputs, attrs, Inherits::kAll);
}

}  // namespace scull
