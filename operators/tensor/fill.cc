#include "framework/compose.h"
#include "scull/op_schema.h"

namespace scull::operators {
namespace {

SCULL_REGISTER_OP(fill_any)
    .Doc("A tensor of X's type that holds `value` everywhere.")
    .Input("X", kNoNeedBuffer)
    .Output("Out", kNoGradient)
    .Attr("value", 0.0F)
    .OverriddenBy("@value")
    .Is(kMovesOnly)
    .LowersTo([](Builder& b) { b.Become("fill_any_like"); });

SCULL_REGISTER_OP(private_fill).Input("X").Input("Value").Output("Out").InPir().LowersTo([](Builder& b) {
  b.Set("Out", Expand(Cast(Reshape(b["Value"], Axes{}), b["X"].dtype()), ShapeOf(b["X"])));
});

}  // namespace
}  // namespace scull::operators
