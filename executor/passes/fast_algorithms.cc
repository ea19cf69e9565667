// Packed layers may use algorithms that multiply less, and round a little differently.
#include "executor/passes/pass.h"
#include "framework/checked_op.h"

namespace scull::internal {
namespace {

void Allow(Node& node, const std::string& algorithm) {
  if (Declares(node.info->attrs, algorithm))
    node.attrs = CheckAttrs(*node.info, {{algorithm, true}}, node.attrs);
}

void AllowWinograd(Rewriter& op) {
  if (op.Is("sequence_conv") && op["X"].dtype() == DType::kFloat32)
    return op.Become("private_sequence_conv", {}, {{"@winograd", true}});
  Allow(op.node(), "@winograd");
}

const PassRegistration kFourier = Pass{.name = "fourier",
                                       .stage = Stage::kAlgorithms,
                                       .rule = [](Rewriter& op) { Allow(op.node(), "@fourier"); }};
const PassRegistration kPaired = Pass{.name = "paired_products",
                                      .stage = Stage::kAlgorithms,
                                      .rule = [](Rewriter& op) { Allow(op.node(), "@paired"); }};
const PassRegistration kWinograd =
    Pass{.name = "winograd", .stage = Stage::kAlgorithms, .rule = AllowWinograd};

}  // namespace
}  // namespace scull::internal
