#include "formats/old_programs.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "formats/py_layer.h"
#include "framework/dataflow.h"

namespace scull::internal {
namespace {

bool OnceGaveColumn(const Op& op) { return op.type == "sequence_pad" || op.type == "dot"; }

// The variable in which the op gives a number for each row, if that is declared as a column.
std::string* FindColumn(const Block& block, Op& op) {
  if (!OnceGaveColumn(op)) return nullptr;
  const auto slot = op.outputs.find(op.type == "dot" ? "Out" : "Length");
  if (slot == op.outputs.end() || slot->second.size() != 1) return nullptr;
  const auto var = block.vars.find(slot->second[0]);
  return var != block.vars.end() && var->second.type.shape.rank() == 2 ? slot->second.data() : nullptr;
}

std::string Declare(Block& block, const std::string& base, DType dtype, const Shape& shape) {
  std::string name = DeclareNew(block, base);
  block.vars.at(name).type = {dtype, shape};
  return name;
}

// sequence_pad's Length was [N, 1] early in Paddle 1.x, as dot's result was until 2.4. Only the declared rank
// tells.
void RespellColumns(Block& block) {
  if (std::ranges::none_of(block.ops, OnceGaveColumn)) return;
  std::vector<Op> ops;
  ops.reserve(block.ops.size());
  for (Op& op : block.ops) {
    std::string* flat = FindColumn(block, ops.emplace_back(std::move(op)));
    if (flat == nullptr) continue;
    const std::string column = *flat;
    const DType dtype = block.vars.at(column).type.dtype;
    *flat = Declare(block, column + ".flat", dtype, {kUnknownSize});
    Op unsqueeze{"unsqueeze2"};
    unsqueeze.inputs["X"] = {*flat};
    unsqueeze.outputs["Out"] = {column};
    unsqueeze.outputs["XShape"] = {Declare(block, column + ".xshape", dtype, {0, kUnknownSize})};
    unsqueeze.attrs.emplace("axes", std::vector{1});
    ops.push_back(std::move(unsqueeze));
  }
  block.ops = std::move(ops);
}

bool IsDeclaredAsOne(const Block& block, const std::string& name) {
  const auto var = block.vars.find(name);
  return var != block.vars.end() && var->second.type.shape == Shape{1};
}

// Whether the op, if its result has one element, gives that rank 0 today. `scalars` are such results.
bool GivesScalar(const Op& op, const std::set<std::string>& scalars) {
  const auto has = [&](const char* name, const auto& test) {
    return op.attrs.contains(name) && test(op.attrs.at(name));
  };
  if (op.type == "slice")
    return has("decrease_axis", [](const Attribute& axes) { return !axes.elements().empty(); });
  if (op.type.starts_with("reduce_") || op.type == "mean")
    return !has("keep_dim", [](const Attribute& keeps) { return keeps == true; });
  if (op.type == "reshape2" || op.type == "unsqueeze2" || op.type == "stack" || op.type == "concat")
    return false;
  bool reads_scalar = false;
  ForEachVariable(op.inputs, [&](const std::string& name) { reads_scalar |= scalars.contains(name); });
  return reads_scalar;
}

// Before Paddle 2.5 there was no rank 0: a single number had the shape [1], and concat took it.
void RespellJoinedScalars(Block& block) {
  if (std::ranges::count(block.ops, "concat", &Op::type) == 0) return;
  std::set<std::string> scalars;
  std::vector<Op> ops;
  ops.reserve(block.ops.size());
  for (Op& op : block.ops) {
    if (const auto parts = op.inputs.find("X"); op.type == "concat" && parts != op.inputs.end()) {
      for (std::string& part : parts->second) {
        if (!scalars.contains(part)) continue;
        const DType dtype = block.vars.at(part).type.dtype;
        const std::string list = Declare(block, part + ".list", dtype, {1});
        const std::string xshape = Declare(block, part + ".xshape", dtype, {0});
        ops.push_back({"reshape2",
                       {{"X", {part}}},
                       {{"Out", {list}}, {"XShape", {xshape}}},
                       {{"shape", std::vector{-1}}}});
        part = list;
      }
    }
    ForEachVariable(op.outputs, [&](const std::string& name) {
      if (IsDeclaredAsOne(block, name) && GivesScalar(op, scalars)) scalars.insert(name);
    });
    ops.push_back(std::move(op));
  }
  block.ops = std::move(ops);
}

// Paddle 1.8's name for the axes. Paddle 2 would add its own default beside it when it saved such an op
// again.
void RespellDims(Op& op) {
  const auto axis = op.attrs.find("axis");
  if (axis != op.attrs.end() && !axis->second.elements().empty()) return;
  if (auto dims = op.attrs.extract("dims")) op.attrs.insert_or_assign("axis", std::move(dims.mapped()));
}

void RespellPyLayers(Block& block) {
  if (std::ranges::count(block.ops, "pylayer", &Op::type) == 0) return;
  std::vector<Op> ops;
  for (Op& op : block.ops) {
    if (const auto blocks = op.attrs.find("blocks");
        op.type == "pylayer" && blocks != op.attrs.end() && !blocks->second.elements().empty()) {
      op.type = "conditional_block";
      op.attrs = {{"sub_block", Attribute(AttrType::kBlock, {blocks->second.elements()[0]})}};
      ops.push_back(RunAsPyLayer(op, Declare(block, "pylayer.runs", DType::kBool, {1})));
    }
    ops.push_back(std::move(op));
  }
  block.ops = std::move(ops);
}

// A pass for oneDNN lets batch_norm take over the relu behind it.
void RespellRectifiedNorms(Block& block) {
  for (size_t position = 0; position < block.ops.size(); ++position) {
    Op& norm = block.ops[position];
    const auto flag = norm.attrs.find("fuse_with_relu");
    if (norm.type != "batch_norm" || flag == norm.attrs.end() || flag->second != true ||
        !norm.outputs.contains("Y"))
      continue;
    norm.attrs.erase(flag);
    Op relu{"relu", {{"X", norm.outputs.at("Y")}}, {{"Out", norm.outputs.at("Y")}}};
    block.ops.insert(block.ops.begin() + static_cast<ptrdiff_t>(position) + 1, std::move(relu));
  }
}

// Paddle Inference declares no type for the padded copy that it makes of an fc's weights.
void DeclarePaddedWeights(const Op& fc, Block& block) {
  const auto weights = fc.inputs.find("W");
  if (!fc.attrs.contains("padding_weights") || weights == fc.inputs.end() || weights->second.empty()) return;
  const auto var = block.vars.find(weights->second[0]);
  if (var != block.vars.end() && !var->second.type.known())
    var->second.type = {DType::kFloat32, {kUnknownSize, kUnknownSize}};
}

}  // namespace

void RespellOldOps(Block& block) {
  for (Op& op : block.ops) {
    // They differ only between processes.
    if (op.type == "sync_batch_norm" || op.type == "sync_batch_norm_grad")
      op.type.erase(0, std::strlen("sync_"));
    if (op.type == "flip" || op.type == "roll" || op.type == "roll_grad") RespellDims(op);
    if (op.type == "fc") DeclarePaddedWeights(op, block);
  }
  RespellPyLayers(block);
  RespellRectifiedNorms(block);
  RespellColumns(block);
  RespellJoinedScalars(block);
}

}  // namespace scull::internal
