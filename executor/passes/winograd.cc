// Packed 3x3 convolutions may use Winograd's method, which rounds a little worse.
#include "executor/passes/pass.h"

namespace scull::internal {
namespace {

void AllowWinograd(Rewriter& op) {
  if (op.type() == "private_conv2d") op.node().SetAttr("@winograd", true);
}

const PassRegistration kPass = Pass{.name = "winograd", .stage = Stage::kEpilogues, .rule = AllowWinograd};

}  // namespace
}  // namespace scull::internal
