// The lengths of a sequence_mask stay on the GPU. Only the largest comes to the host, if it sets the width.
#include "executor/passes/pass.h"

namespace scull::internal {
namespace {

void MeasureMask(Rewriter& op) {
  if (!op.Is("sequence_mask")) return;
  const bool has_width = op.Int("maxlen") >= 0 || op["MaxLenTensor"];
  op.Become("private_sequence_mask",
            {{"Largest", has_width ? Value() : op.Call("private_largest", op["X"])}});
}

const PassRegistration kPass = Pass{.name = "measure_masks",
                                    .stage = Stage::kPlace,
                                    .targets = kForCuda | kForInference | kForTraining,
                                    .is_optimization = false,
                                    .rule = MeasureMask};

}  // namespace
}  // namespace scull::internal
