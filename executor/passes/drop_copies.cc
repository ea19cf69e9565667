// What reads a plain copy reads the original. A dropout in test mode is a copy, or a scale.
#include "executor/passes/pass.h"
#include "framework/region_gradients.h"

namespace scull::internal {
namespace {

void DropCopy(Rewriter& op) {
  if (op.node().inputs.all().size() != 1) return;  // A tensor could override the factor.
  if (op.Is("assign") || (op.Is("scale") && op.Float("scale") == 1 && op.Float("bias") == 0))
    return op.Set("Out", op["X"]);
  if (!op.Is("dropout") || !op.Bool("is_test") || !op.node().HasOnlyResult()) return;
  const bool upscales = op.String("dropout_implementation") == "upscale_in_train";
  const float factor = upscales ? 1 : 1 - static_cast<float>(op.Float("dropout_prob"));
  op.Set("Out", factor == 1 ? op["X"] : op["X"] * factor);
}

// Nested branches hand their results outward by such copies, also those of a branch that was not taken.
void DropCopyOfNothing(Rewriter& op) {
  if (op.Is("assign") && op["X"]->producer != nullptr && MayLackValue(op["X"])) op.Set("Out", op["X"]);
}

const PassRegistration kOfNothing = Pass{.name = "forward_branch_results",
                                         .stage = Stage::kLower,
                                         .targets = kForAll,
                                         .is_optimization = false,
                                         .rule = DropCopyOfNothing};
const PassRegistration kPass = Pass{.name = "drop_copies",
                                    .stage = Stage::kSimplify,
                                    .targets = kForCpu | kForCuda | kForInference,
                                    .rule = DropCopy};

}  // namespace
}  // namespace scull::internal
