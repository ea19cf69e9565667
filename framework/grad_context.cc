#include "scull/grad_context.h"

#include <algorithm>

#include "framework/checked_op.h"
#include "framework/dataflow.h"
#include "framework/gradient_ledger.h"
#include "framework/registry.h"

namespace scull {
namespace {

using internal::kGradSuffix;
using Names = GradContext::Names;

Names InSlot(const SlotMap& slots, std::string_view slot) {
  const auto found = slots.find(slot);
  return found == slots.end() ? Names() : found->second;
}

std::string_view WithoutGradSuffix(std::string_view slot) {
  SCULL_CHECK(slot.ends_with(kGradSuffix), "the grad op's slot {} matches none of the forward op's", slot);
  return slot.substr(0, slot.size() - kGradSuffix.size());
}

}  // namespace

GradContext::GradContext(internal::GradientLedger& ledger, Op& forward)
    : ledger_(ledger), forward_(forward), attrs_(internal::DeclaredAttrs(internal::CheckOp(forward))) {}

const Attribute& GradContext::Attr(std::string_view name) const {
  const auto found = attrs_.find(name);
  SCULL_CHECK(found != attrs_.end(), "the op's schema has no attribute {}", name);
  return found->second;
}

Names GradContext::Input(std::string_view slot) const { return InSlot(forward_.inputs, slot); }

Names GradContext::Output(std::string_view slot) {
  Names& names = forward_.outputs[std::string(slot)];
  if (names.empty()) {
    names = {ledger_.NewVariable(Format("{}.{}", type(), slot))};
    internal::DeclareOutputs(forward_, ledger_.block());
  }
  return names;
}

bool GradContext::HasOutputGrad(std::string_view slot) const {
  return std::ranges::any_of(InSlot(forward_.outputs, slot),
                             [&](const std::string& name) { return ledger_.HasGradient(name); });
}

Names GradContext::OutputGrad(std::string_view slot, std::string_view zeros_like) {
  const Names models = Input(zeros_like);
  Names grads = InSlot(forward_.outputs, slot);
  grads.resize(std::max(grads.size(), models.size()), std::string(kNoVariable));
  for (size_t i = 0; i < grads.size(); ++i) {
    if (ledger_.HasGradient(grads[i])) {
      grads[i] = ledger_.Total(grads[i]);
    } else {
      SCULL_CHECK(i < models.size() || grads[i] != kNoVariable, "output {} has no entry {}", slot, i);
      grads[i] = ledger_.ZerosLike(i < models.size() ? models[i] : grads[i]);
    }
  }
  return grads;
}

bool GradContext::WantsInputGrad(std::string_view slot) const {
  return std::ranges::any_of(Input(slot), [&](const std::string& name) { return ledger_.Wants(name); });
}

Names GradContext::InputGrad(std::string_view slot) {
  if (!WantsInputGrad(slot)) return {};
  Names grads;
  for (const std::string& name : Input(slot)) {
    grads.emplace_back(ledger_.Wants(name) ? ledger_.NewVariable(internal::GradName(name)) : kNoVariable);
    if (ledger_.Wants(name)) ledger_.AddTerm(name, grads.back());
  }
  return grads;
}

Names GradContext::Temporary() { return {ledger_.NewVariable(type() + "@TEMPORARY")}; }

void GradContext::Append(const std::string& type, SlotMap inputs, SlotMap outputs, AttributeMap attrs) {
  if (std::ranges::all_of(outputs, [](const auto& slot) { return slot.second.empty(); })) return;
  const internal::OpInfo& info = internal::GetOp(type);
  for (const internal::SlotInfo& slot : info.inputs) {
    const bool inherits = slot.overridden_attr >= 0 && !attrs.contains(info.attrs[slot.overridden_attr].name);
    if (inherits && !Input(slot.name).empty()) inputs.try_emplace(slot.name, Input(slot.name));
  }
  for (const internal::AttrInfo& attr : info.attrs) {
    if (attrs_.contains(attr.name)) attrs.try_emplace(attr.name, Attr(attr.name));
  }
  ledger_.Append({type, std::move(inputs), std::move(outputs), std::move(attrs)});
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
  context.Append(backward.type, std::move(inputs), std::move(outputs));
}

}  // namespace scull
