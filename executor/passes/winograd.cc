// Packed 3x3 convolutions may use Winograd's method, which rounds a little worse.
#include "executor/passes/pass.h"
#include "framework/checked_op.h"

namespace scull::internal {
namespace {

void AllowWinograd(Rewriter& op) {
  Node& node = op.node();
  if (node.Is("private_conv2d")) node.attrs = CheckAttrs(*node.info, {{"@winograd", true}}, node.attrs);
}

const PassRegistration kPass = Pass{.name = "winograd", .stage = Stage::kEpilogues, .rule = AllowWinograd};

}  // namespace
}  // namespace scull::internal
