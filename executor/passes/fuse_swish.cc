// x * sigmoid(x) is a swish, and x * hard_sigmoid(x) a hard swish.
#include "executor/passes/pass.h"

namespace scull::internal {
namespace {

using match::Any, match::Op, match::Same;

void FuseSwish(Rewriter& op) {
  Value x;
  if (Op("elementwise_mul", Any(x), Op("sigmoid", Same(x))).InEitherOrder().Matches(op.node()))
    return op.Set("Out", op.Call("swish", x));
  Node* gate = nullptr;
  if (Op("elementwise_mul", Any(x), Op("hard_sigmoid", Same(x)).Into(gate))
          .InEitherOrder()
          .Matches(op.node()) &&
      gate->Float("slope") > 0) {
    const double scale = 1 / gate->Float("slope");
    op.Set("Out",
           op.Call("hard_swish", x,
                   {{"scale", scale}, {"threshold", scale}, {"offset", gate->Float("offset") * scale}}));
  }
}

const PassRegistration kPass = Pass{.name = "fuse_swish",
                                    .stage = Stage::kFuse,
                                    .targets = kForCpu | kForCuda | kForInference,
                                    .rule = FuseSwish};

}  // namespace
}  // namespace scull::internal
