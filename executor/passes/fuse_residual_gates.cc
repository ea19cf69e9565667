// x + x * gate is x * (gate + 1), which passes over x once if the gate is small.
#include "executor/passes/pass.h"

namespace scull::internal {
namespace {

using match::Any, match::Op, match::Same;

void FuseResidualGate(Rewriter& op) {
  Value x;
  Value gate;
  Node* product = nullptr;
  const auto gated = Op("elementwise_mul", Same(x), Any(gate)).Into(product);
  if (!Op("elementwise_add", Any(x), gated).InEitherOrder().Matches(op.node())) return;
  if (op.Int("axis") != -1 || product->Int("axis") != -1 || gate.dtype() != DType::kFloat32) return;
  op.Blame(product->origin);
  op.Set("Out", x * (gate + 1));
}

const PassRegistration kPass = Pass{.name = "fuse_residual_gates",
                                    .stage = Stage::kFuse,
                                    .targets = kForCpu | kForCuda | kForInference,
                                    .rule = FuseResidualGate};

}  // namespace
}  // namespace scull::internal
