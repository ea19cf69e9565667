#include "formats/expand.h"

#include "framework/checked_op.h"
#include "framework/graph/rewriter.h"
#include "framework/open_types.h"

namespace scull::internal {

std::vector<Op> ExpandOp(const Op& op, const std::function<void(Builder&)>& define,
                         const Surroundings& variables) {
  Graph graph;
  const auto named = [&](const std::string* name) {
    if (name == nullptr) return Value();
    // Declared sizes bind nobody, but the length of a list of sizes is a rank.
    const TensorType type = variables.type_of(*name);
    const Value value = graph.NewValue(type.shape.rank() == 1 ? type : WithoutSizes(type));
    value->variable = *name;
    return value;
  };
  Rewriter builder(Graph::Insert(CheckOp(op).Map(named), {}, graph.root().yield()));
  builder.PostponeErrors();
  define(builder);

  std::vector<Op> copies;
  for (const auto& [output, value] : builder.results()) {
    if (value->variable.empty()) value->variable = output->variable;
    if (value->variable != output->variable)
      copies.push_back({"assign", {{"X", {value->variable}}}, {{"Out", {output->variable}}}});
  }
  const auto spell = [&](const Slots<Value>& slots, const std::vector<SlotInfo>& schema) {
    SlotMap spelled;
    for (size_t slot = 0; slot < slots.size(); ++slot) {
      for (const Value value : slots[slot]) {
        if (value && value->variable.empty()) value->variable = variables.declare(value.type());
        spelled[schema[slot].name].emplace_back(value ? value->variable : kNoVariable);
      }
    }
    return spelled;
  };
  std::vector<Op> ops;
  for (const Node* node : builder.added()) {
    const OpInfo& info = *node->info;
    Op& added = ops.emplace_back(Op{info.type, spell(node->inputs, info.inputs),
                                    spell(node->outputs, info.outputs), DeclaredAttrs(info, node->attrs)});
    if (Declares(info.outputs, "XShape") && !node->Output("XShape"))
      added.outputs["XShape"] = {variables.declare({node->result().dtype()})};
  }
  ops.insert(ops.end(), copies.begin(), copies.end());
  return ops;
}

}  // namespace scull::internal
