#include "scull/grad_context.h"

#include <algorithm>

#include "framework/gradients.h"
#include "framework/graph/infer_types.h"
#include "framework/registry.h"

namespace scull {
namespace {

using internal::kGradSuffix;
using Names = GradContext::Names;

std::string_view WithoutGradSuffix(std::string_view slot) {
  SCULL_CHECK(slot.ends_with(kGradSuffix), "the grad op's slot {} matches none of the forward op's", slot);
  return slot.substr(0, slot.size() - kGradSuffix.size());
}

// Makers that serve several ops ask for slots that only some of them have.
std::span<const Value> InputsOrNone(const internal::Node& node, std::string_view slot) {
  return Declares(node.info->inputs, slot) ? node.Inputs(slot) : std::span<const Value>();
}

std::span<const Value> OutputsOrNone(const internal::Node& node, std::string_view slot) {
  return Declares(node.info->outputs, slot) ? node.Outputs(slot) : std::span<const Value>();
}

}  // namespace

GradContext::GradContext(internal::Gradients& gradients, internal::Node& forward)
    : Builder(forward, gradients.end()), gradients_(gradients) {}

Value GradContext::Result(std::string_view slot) {
  if (const Value output = source_.Output(slot)) return output;
  const Value added = NewValue();
  added->producer = &source_;
  gradients_.NameOf(added, Format("{}.{}", type(), slot));
  internal::Slots<Value> outputs;
  for (size_t index = 0; index < source_.outputs.size(); ++index) {
    const bool is_asked_for = source_.info->outputs[index].name == slot;
    for (const Value output : is_asked_for ? std::span(&added, 1) : source_.outputs[index])
      outputs.Add(output);
    outputs.EndSlot();
  }
  source_.outputs = std::move(outputs);
  InferOutputs(source_);
  return added;
}

Value GradContext::Grad(std::string_view slot) { return gradients_.Total(Result(slot)); }

void GradContext::AddGrad(std::string_view slot, Value term, size_t entry) {
  const std::span<const Value> inputs = source_.Inputs(slot);
  if (entry < inputs.size() && gradients_.Wants(inputs[entry])) gradients_.AddTerm(inputs[entry], term);
}

Names GradContext::Input(std::string_view slot) const {
  Names names;
  for (const Value input : InputsOrNone(source_, slot)) names.push_back(gradients_.NameOf(input));
  return names;
}

Names GradContext::Output(std::string_view slot) {
  if (source_.Outputs(slot).size() <= 1) Result(slot);
  Names names;
  for (const Value output : source_.Outputs(slot))
    names.emplace_back(output ? gradients_.NameOf(output) : kNoVariable);
  return names;
}

bool GradContext::HasOutputGrad(std::string_view slot) const {
  return std::ranges::any_of(OutputsOrNone(source_, slot),
                             [&](Value output) { return gradients_.HasGradient(output); });
}

Names GradContext::OutputGrad(std::string_view slot, std::string_view zeros_like) {
  const std::span<const Value> outputs = OutputsOrNone(source_, slot);
  const std::span<const Value> models = InputsOrNone(source_, zeros_like);
  Names grads;
  for (size_t i = 0; i < std::max(outputs.size(), models.size()); ++i) {
    const Value output = i < outputs.size() ? outputs[i] : Value();
    SCULL_CHECK(i < models.size() || output, "output {} has no entry {}", slot, i);
    grads.push_back(gradients_.NameOf(gradients_.HasGradient(output)
                                          ? gradients_.Total(output)
                                          : gradients_.ZerosLike(i < models.size() ? models[i] : output)));
  }
  return grads;
}

bool GradContext::WantsInputGrad(std::string_view slot) const {
  return std::ranges::any_of(InputsOrNone(source_, slot),
                             [&](Value input) { return gradients_.Wants(input); });
}

Names GradContext::InputGrad(std::string_view slot) {
  if (!WantsInputGrad(slot)) return {};
  Names grads;
  for (const Value input : source_.Inputs(slot)) {
    const Value term = gradients_.Wants(input) ? NewValue() : Value();
    grads.emplace_back(term ? gradients_.NameGradientOf(input, term) : kNoVariable);
    if (term) gradients_.AddTerm(input, term);
  }
  return grads;
}

Names GradContext::Temporary() { return {gradients_.NameOf(NewValue(), type() + "@TEMPORARY")}; }

void GradContext::Append(const std::string& type, const SlotMap& inputs, const SlotMap& outputs,
                         const AttributeMap& attrs) {
  if (std::ranges::all_of(outputs, [](const auto& slot) { return slot.second.empty(); })) return;
  const auto look_up = [&](const SlotMap& slots) {
    Arguments arguments;
    for (const auto& [slot, names] : slots) {
      std::vector<Value>& values = arguments.emplace_back(slot, Value()).values;
      for (const std::string& name : names)
        values.push_back(name == kNoVariable ? Value() : gradients_.Named(name));
    }
    return arguments;
  };
  const Arguments results = look_up(outputs);
  for (const SlotValues& slot : results) {
    for (const Value value : slot.values)
      SCULL_CHECK(!value || (value->producer == nullptr && value->variable.empty()), "{} assigns '{}' again",
                  type, gradients_.NameOf(value));
  }
  Add(type, look_up(inputs), results, attrs, Inherits::kAttributes);
}

void MakeGradFromSchema(GradContext& context) {
  const internal::OpInfo& forward = internal::GetOp(context.type());
  const internal::OpInfo& backward = internal::GetOp(context.type() + "_grad");
  SlotMap inputs;
  for (const internal::SlotInfo& slot : backward.inputs) {
    if (Declares(forward.inputs, slot.name)) {
      inputs[slot.name] = context.Input(slot.name);
    } else if (Declares(forward.outputs, slot.name)) {
      inputs[slot.name] = context.Output(slot.name);
    } else {
      inputs[slot.name] = context.OutputGrad(WithoutGradSuffix(slot.name));
    }
  }
  SlotMap outputs;
  for (const internal::SlotInfo& slot : backward.outputs) {
    outputs[slot.name] = context.InputGrad(WithoutGradSuffix(slot.name));
  }
  context.Append(backward.type, inputs, outputs);
}

}  // namespace scull
