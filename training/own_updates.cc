#include "training/own_updates.h"

#include <algorithm>
#include <unordered_set>

#include "framework/dataflow.h"
#include "framework/gradients.h"
#include "training/gradients.h"
#include "training/optimizer.h"
#include "training/program_edits.h"

namespace scull::internal {

void ModernizeUpdates(Program& program, const std::string& loss) {
  const TensorType loss_type = InferTypeOf(program, loss);
  for (Op& op : program.blocks[0].ops) {
    // Before 2.5, a reduction to one number had the shape [1].
    if (op.type == "fill_constant" && Writes(op, GradName(loss)) && loss_type.known() &&
        loss_type.shape.rank() == 0)
      op.attrs.insert_or_assign("shape", std::vector<int64_t>());
    // In early 1.x, ops of their own advanced adam's powers.
    if (op.type == "adam" && !op.outputs.contains("Beta1PowOut")) {
      op.attrs.insert_or_assign("use_global_beta_pow", true);
      op.outputs["Beta1PowOut"] = op.inputs["Beta1Pow"];
      op.outputs["Beta2PowOut"] = op.inputs["Beta2Pow"];
    }
  }
}

void DeriveOwnGradients(Program& program, const std::string& loss) {
  std::vector<Op>& ops = program.blocks[0].ops;
  std::unordered_set<std::string> written;
  for (const Op& op : ops)
    ForEachVariable(op.outputs, [&](const std::string& name) { written.insert(name); });
  std::vector<std::string> parameters;
  for (const auto& [name, var] : program.blocks[0].vars) {
    if (var.is_parameter && program.blocks[0].vars.contains(GradName(name)) &&
        !written.contains(GradName(name)) && std::ranges::any_of(ops, [&](const Op& op) {
          return IsOptimizer(op) && op.inputs.at("Param")[0] == name;
        }))
      parameters.push_back(name);
  }
  if (parameters.empty()) return;
  const auto seed = std::ranges::find_if(ops, [&](const Op& op) { return Writes(op, GradName(loss)); });
  SCULL_CHECK(seed != ops.end(), "the program's optimizer does not minimize '{}'", loss);
  // The updates may read constants that the forward pass has made.
  Program forward = program;
  forward.blocks[0].ops.resize(seed - ops.begin());
  const std::vector<Op> updates(seed + 1, ops.end());
  std::erase_if(forward.fetches, [&](const std::string& name) {
    return std::ranges::any_of(updates, [&](const Op& op) { return Writes(op, name); });
  });
  for (const Op& op : updates) {
    ForEachVariable(op.inputs, [&](const std::string& name) {
      if (written.contains(name) && std::ranges::any_of(forward.blocks[0].ops, [&](const Op& earlier) {
            return Writes(earlier, name);
          }))
        forward.fetches.push_back(name);
    });
  }
  AppendParameterGradients(forward, loss, parameters);
  forward.blocks[0].vars.merge(program.blocks[0].vars);
  forward.blocks[0].ops.insert(forward.blocks[0].ops.end(), updates.begin(), updates.end());
  program = std::move(forward);
}

void CheckFitsOwnUpdates(const Program& program, const OptimizerOptions& options) {
  const std::string& own = std::ranges::find_if(program.blocks[0].ops, IsOptimizer)->type;
  SCULL_CHECK(
      (options.name.empty() || options.name == own) && options.clip_norm == 0 && options.weight_decay == 0 &&
          options.freeze.empty() && options.only.empty(),
      "the program already has its optimizer, {}. It takes a learning rate and a schedule, but no other "
      "optimizer, clipping, decay or freezing",
      own);
  CheckRanges(options);
}

}  // namespace scull::internal
