#include "training/own_updates.h"

#include <algorithm>

#include "framework/dataflow.h"
#include "framework/gradients.h"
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

void CheckFitsOwnUpdates(const Program& program, const OptimizerOptions& options) {
  const std::string& own = std::ranges::find_if(program.blocks[0].ops, IsOptimizer)->type;
  SCULL_CHECK(
      (options.name.empty() || options.name == own) && options.clip_norm == 0 && options.weight_decay == 0 &&
          options.freeze.empty(),
      "the program already has its optimizer, {}. It takes a learning rate and a schedule, but no other "
      "optimizer, clipping, decay or freezing",
      own);
  CheckRanges(options);
}

}  // namespace scull::internal
