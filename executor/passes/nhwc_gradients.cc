#include "executor/passes/nhwc_gradients.h"

#include <algorithm>

#include "framework/gradients.h"
#include "framework/registry.h"

namespace scull::internal {
namespace {

// What its forward op says of the layout holds for a grad op too. Returns the attributes that NHWC needs.
std::optional<AttributeMap> AttrsForGradient(const Rewriter& op, const OpInfo& forward) {
  const auto has = [&](const std::string& name) { return Declares(op.node().info->attrs, name); };
  if (has(forward.layout_attr) && IsChannelsFirst(op, forward.layout_attr))
    return AttributeMap{{forward.layout_attr, "NHWC"}};
  if (has(forward.axes_attr)) return MoveAxes(op, forward.axes_attr);
  if (forward.Is(kBroadcasts) && has("axis")) return AttributeMap{{"axis", -1}};
  return forward.Is(kPointwise) ? std::optional(AttributeMap()) : std::nullopt;
}

std::vector<int64_t> NewAxes(const Rewriter& op, Value operand) {
  return FindNewAxes(op, operand).value_or(std::vector<int64_t>());
}

}  // namespace

const OpInfo* FindForward(const Node& node) {
  constexpr std::string_view kSuffix = "_grad";
  const std::string_view type = node.type();
  return type.ends_with(kSuffix) ? FindOp(type.substr(0, type.size() - kSuffix.size())) : nullptr;
}

void ConvertGradient(NhwcImages& images, Rewriter& op, const OpInfo& forward) {
  const Node& node = op.node();
  if (std::ranges::none_of(node.inputs.all(), [&](Value value) { return images.IsNative(value); })) return;
  const std::optional<AttributeMap> attrs = AttrsForGradient(op, forward);
  if (!attrs) return;
  const auto is_operand = [&](const std::string& slot) {
    return forward.Is(kBroadcasts) && (slot == "X" || slot == "Y");
  };
  const auto is_image = [&](const std::string& slot) {
    return std::ranges::any_of(
        std::array{forward.inputs[0].name, forward.outputs[0].name},
        [&](const std::string& name) { return slot == name || slot == GradName(name); });
  };
  for (const SlotInfo& slot : node.info->inputs) {
    for (const Value value : node.Inputs(slot.name)) {
      // A gradient has the rank of its value, though an op in between may have lost track of that.
      const bool is_implied = slot.name == GradName(forward.outputs[0].name) && !value.type().known() &&
                              forward.axes_attr.empty();
      const bool fits = is_operand(slot.name) ? FindNewAxes(op, value).has_value()
                        : is_image(slot.name) ? is_implied || images.IsPlainImage(value)
                                              : !forward.layout_attr.empty() &&
                                                    (Declares(forward.inputs, slot.name) || value.rank() < 4);
      if (!fits) return;
    }
  }
  Builder::Arguments inputs;
  for (const SlotInfo& slot : node.info->inputs) {
    if (!is_operand(slot.name) && !is_image(slot.name)) continue;
    inputs.emplace_back(slot.name, op.Inputs(slot.name));
    for (Value& value : inputs.back().values)
      value = images.OperandAsNhwc(op, value,
                                   is_operand(slot.name) ? NewAxes(op, value) : std::vector<int64_t>());
  }
  const Node& repeated = op.Repeat(inputs, *attrs);
  for (const SlotInfo& slot : forward.inputs) {
    const std::string name = GradName(slot.name);
    for (size_t i = 0; Declares(node.info->outputs, name) && i < node.Outputs(name).size(); ++i) {
      const Value old = node.Outputs(name)[i];
      const Value fresh = repeated.Outputs(name)[i];
      if (!old || old->uses.empty()) continue;
      if (is_operand(slot.name) && op[slot.name].rank() < 4) {
        op.Set(name, op.Call("squeeze2", AsNchw(op, fresh), {{"axes", NewAxes(op, op[slot.name])}}));
      } else if (is_operand(slot.name) || is_image(slot.name)) {
        images.NoteNative(old, fresh);
      } else {
        op.Set(name, fresh);
      }
    }
  }
}

}  // namespace scull::internal
