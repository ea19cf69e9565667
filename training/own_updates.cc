#include "training/own_updates.h"

#include <algorithm>

#include "executor/graph.h"
#include "framework/dataflow.h"
#include "framework/elements.h"
#include "framework/gradient_ledger.h"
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

void CheckLearningRates(const Model& model) {
  const std::vector<std::string> assigned = FindAssignedParameters(model.program);
  const auto is_always_zero = [&](std::string name) {
    FindSource(model.program, name,
               [](const Op& op) { return op.type == "scale" && AttrOf(op, "bias") == 0.0F; });
    const auto stored = model.parameters.find(name);
    return stored != model.parameters.end() && std::ranges::count(assigned, name) == 0 &&
           stored->second.size() == 1 && ReadElement(stored->second.To(Device::kCpu), 0) == 0;
  };
  const auto moves = [&](const Op& op) {
    return IsOptimizer(op) &&
           !(HasInput(op, "LearningRate") && is_always_zero(op.inputs.at("LearningRate")[0]));
  };
  SCULL_CHECK(std::ranges::any_of(model.program.blocks[0].ops, moves),
              "the program's learning rate is 0, so nothing would be trained. Paddle does not save a "
              "scheduler such as "
              "LinearWarmup; save the forward program, and give the schedule to scull");
}

}  // namespace scull::internal
