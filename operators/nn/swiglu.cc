#include "scull/op_schema.h"

namespace scull::operators {
namespace {

SCULL_REGISTER_OP(swiglu)
    .Doc("silu(x) * y. Without y, the two halves of x's last axis take the places of x and y.")
    .Input("x")
    .Input("y", kOptional)
    .Output("out")
    .InPir()
    .LowersTo([](Builder& b) {
      std::vector<Value> parts{b["x"], b["y"]};
      if (!b["y"]) parts = b.CallFor({"Out", "Out"}, "split", {{"X", b["x"]}}, {{"axis", -1}, {"num", 2}});
      b.Set("out", b.Call("silu", parts[0]) * parts[1]);
    });

}  // namespace
}  // namespace scull::operators
