#include "formats/old_programs.h"

namespace scull::internal {
namespace {

// The variable that the op writes its lengths to, if that is declared as a column.
std::string* ColumnOfLengths(const Block& block, Op& op) {
  if (op.type != "sequence_pad") return nullptr;
  const auto slot = op.outputs.find("Length");
  if (slot == op.outputs.end() || slot->second.size() != 1) return nullptr;
  const auto var = block.vars.find(slot->second[0]);
  return var != block.vars.end() && var->second.type.shape.rank() == 2 ? slot->second.data() : nullptr;
}

std::string DeclareLengths(Block& block, std::string name, const Shape& shape) {
  while (block.vars.contains(name)) name += '_';
  block.vars[name] = {.type = {DType::kInt64, shape}, .stop_gradient = true};
  return name;
}

}  // namespace

void RespellPaddedLengths(Block& block) {
  for (auto op = block.ops.begin(); op != block.ops.end(); ++op) {
    std::string* lengths = ColumnOfLengths(block, *op);
    if (lengths == nullptr) continue;
    const std::string column = *lengths;
    *lengths = DeclareLengths(block, column + ".flat", {kUnknownSize});
    Op unsqueeze{"unsqueeze2"};
    unsqueeze.inputs["X"] = {*lengths};
    unsqueeze.outputs["Out"] = {column};
    unsqueeze.outputs["XShape"] = {DeclareLengths(block, column + ".xshape", {0, kUnknownSize})};
    unsqueeze.attrs.emplace("axes", std::vector{1});
    op = block.ops.insert(op + 1, std::move(unsqueeze));
  }
}

}  // namespace scull::internal
