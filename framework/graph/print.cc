#include "framework/graph/graph.h"
#include "framework/messages.h"

namespace scull::internal {
namespace {

std::string Spell(std::span<const Value> values, std::string_view separator) {
  std::vector<std::string> names;
  for (const Value value : values) names.push_back(value && value->id != 0 ? UniqueName(value) : "-");
  return Join(names, separator);
}

std::vector<std::string> Spell(const Slots<Value>& slots, const std::vector<SlotInfo>& schema) {
  std::vector<std::string> parts;
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    if (!slots[slot].empty()) parts.push_back(Format("{}={}", schema[slot].name, Spell(slots[slot], "|")));
  }
  return parts;
}

void Print(const Region& region, const std::string& indent, std::string& text) {
  const bool is_root = region.owner == nullptr;
  if (!region.parameters.empty())
    text += Format("{}{} {}\n", indent, is_root ? "feed" : "carry", Spell(region.parameters, ", "));
  for (const Node& node : region.nodes) {
    if (&node == &region.nodes.back()) break;
    std::vector<std::string> arguments = Spell(node.inputs, node.info->inputs);
    for (int i = 0; i < std::ssize(node.info->attrs); ++i) {
      const AttrInfo& attr = node.info->attrs[i];
      if (!attr.default_value || node.attrs[i]->attribute != attr.default_value->attribute)
        arguments.push_back(Format("{}={}", attr.name, node.attrs[i]->attribute));
    }
    text += Format("{}{} = {}({})\n", indent, Join(Spell(node.outputs, node.info->outputs)), node.type(),
                   Join(arguments));
    if (node.body) Print(*node.body, indent + "  ", text);
  }
  text += Format("{}{} {}\n", indent, is_root ? "fetch" : "yield", Spell(region.results(), ", "));
}

}  // namespace

std::string ToString(const Graph& graph) {
  std::string text;
  Print(graph.root(), "", text);
  return text;
}

}  // namespace scull::internal
