#include "training/modes.h"

#include <algorithm>

#include "framework/dataflow.h"
#include "framework/registry.h"

namespace scull::internal {
namespace {

bool HasModes(const Op& op) {
  const OpInfo* info = FindOp(op.type);
  return info != nullptr && info->Is(kHasTrainingMode);
}

}  // namespace

bool IsInTestMode(const Program& program) {
  const std::vector<Op>& ops = program.blocks[0].ops;
  return std::ranges::any_of(ops, HasModes) && std::ranges::all_of(ops, [](const Op& op) {
           return !HasModes(op) || AttrOf(op, "is_test") == true;
         });
}

void SwitchToTrainingMode(Program& program) {
  for (Op& op : program.blocks[0].ops) {
    if (op.type == "batch_norm" && AttrOf(op, "is_test") == true) {
      op.attrs.insert_or_assign("use_global_stats", false);
      op.outputs["MeanOut"] = op.inputs.at("Mean");
      op.outputs["VarianceOut"] = op.inputs.at("Variance");
    }
    // Other ops only save work in test mode, as a max pool does by not noting where the maxima were.
    if (HasModes(op) || op.attrs.contains("is_test")) op.attrs.insert_or_assign("is_test", false);
  }
}

bool LearnsStatistics(const Op& op) {
  if (op.type != "batch_norm" || AttrOf(op, "use_global_stats") == true) return false;
  if (AttrOf(op, "is_test") == true && AttrOf(op, "trainable_statistics") == false) return false;
  return HasInput(op, "Mean") && HasInput(op, "Variance") && Writes(op, op.inputs.at("Mean")[0]);
}

void FreezeStatistics(Program& program, const std::function<bool(const Op&)>& is_frozen) {
  for (Op& op : program.blocks[0].ops) {
    if (!LearnsStatistics(op) || !is_frozen(op)) continue;
    op.attrs.insert_or_assign("use_global_stats", true);
    // The statistics are then constants, which a plan can fold into frozen weights.
    for (const char* slot : {"MeanOut", "VarianceOut"})
      op.outputs[slot] = {DeclareNew(program.blocks[0], Format("@{}", slot))};
  }
}

}  // namespace scull::internal
