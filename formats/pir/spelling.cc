#include "formats/pir/spelling.h"

#include "formats/pir/adjustments.h"

namespace scull::internal::pir {
namespace {

constexpr std::string_view kDialect = "pd_op.";

std::string_view BaseName(std::string_view name) {
  return name.starts_with(kDialect)
             ? name.substr(kDialect.size(), name.size() - kDialect.size() - (name.ends_with('_') ? 1 : 0))
             : "";
}

std::vector<std::string_view> ListOperands(const OpInfo& info) {
  std::vector<std::string_view> names;
  for (const SlotInfo& slot : info.inputs) {
    if (slot.overridden_attr < 0) names.push_back(slot.name);
  }
  for (int attr = 0; attr < std::ssize(info.attrs); ++attr) {
    if (std::ranges::count(info.inputs, attr, &SlotInfo::overridden_attr) > 0)
      names.push_back(info.attrs[attr].name);
  }
  return names;
}

AttributeMap MapAttributes(const OpInfo& info, const PirSpelling& spelling, const AttributeMap& given) {
  AttributeMap attrs = spelling.implied;
  for (const auto& [name, value] : given) {
    const auto renamed =
        std::ranges::find(spelling.renamed, name, &std::pair<std::string_view, std::string_view>::first);
    const bool is_renamed = renamed != spelling.renamed.end();
    if (is_renamed && renamed->second.empty()) continue;
    const auto [entry, is_new] = attrs.emplace(is_renamed ? renamed->second : name, value);
    SCULL_CHECK(is_new ? is_renamed || info.Knows(name) : entry->second == value.As(entry->second.type()),
                "{} = {}", name, value);
  }
  return attrs;
}

}  // namespace

Spelled FindSpelling(std::string_view name) { return FindPirSpelling(BaseName(name)); }

int FindOverwrittenOperand(std::string_view name) {
  const PirSpelling* spelling = name.ends_with('_') ? FindSpelling(name).spelling : nullptr;
  return spelling == nullptr ? -1 : spelling->overwrites;
}

void EmitSpelled(std::string_view name, const AttributeMap& attrs, const std::vector<Symbols>& operands,
                 std::vector<Symbols>& results, Emitter& out) {
  const auto [info, spelling] = FindSpelling(name);
  PendingOp op{.type = info->type, .attrs = MapAttributes(*info, *spelling, attrs)};
  const std::vector<std::string_view> slots =
      spelling->operands.empty() ? ListOperands(*info) : spelling->operands;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].empty()) continue;
    SCULL_CHECK(i < slots.size(), "{} operands", operands.size());
    if (!slots[i].empty())
      (Declares(info->inputs, slots[i]) ? op.inputs : op.settings).emplace(slots[i], operands[i]);
  }
  SCULL_CHECK(!results.empty() && !results[0].empty(), "no result");
  for (size_t i = 0; i < (spelling->results.empty() ? info->outputs.size() : spelling->results.size()); ++i) {
    const SlotInfo& slot =
        info->outputs[spelling->results.empty() ? i : IndexOf(info->outputs, spelling->results[i])];
    // Paddle 2.6 insists on outputs such as XShape.
    if (i == results.size()) results.push_back({&out.Temporary({results[0][0]->type.dtype})});
    if (slot.updated_input >= 0) results[i] = op.inputs[info->inputs[slot.updated_input].name];
    if (results[i].size() == 1 && results[i][0]->type.is_array && op.inputs.contains("Array"))
      results[i] = op.inputs["Array"];
    op.outputs.emplace(slot.name, results[i]);
  }
  if (const Adjustment adjust = FindAdjustment(BaseName(name))) return adjust(out, op);
  IsPrivateOp(op.type) ? out.Expand(std::move(op), info->lower) : out.Emit(std::move(op));
}

}  // namespace scull::internal::pir
