#include "scull/op_schema.h"

namespace scull::operators {
namespace {

SCULL_REGISTER_OP(swiglu)
    .Doc("silu(X) * Y. Without Y, the two halves of X's last axis take the places of X and Y.")
    .Input("X")
    .Input("Y", kOptional)
    .Output("Out")
    .InPir()
    .LowersTo([](Builder& b) {
      std::vector<Value> parts{b["X"], b["Y"]};
      if (!b["Y"]) parts = b.CallFor({"Out", "Out"}, "split", {{"X", b["X"]}}, {{"axis", -1}, {"num", 2}});
      b.Set("Out", b.Call("silu", parts[0]) * parts[1]);
    });

}  // namespace
}  // namespace scull::operators
