// What reads a plain copy reads the original. A dropout in test mode is a copy, or a scale.
#include "executor/passes/pass.h"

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

const PassRegistration kPass = Pass{
    .name = "drop_copies", .stage = Stage::kSimplify, .targets = kForCpu | kForInference, .rule = DropCopy};

}  // namespace
}  // namespace scull::internal
