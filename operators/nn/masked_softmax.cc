#include <limits>

#include "framework/compose.h"
#include "scull/op_schema.h"

namespace scull::operators {
namespace {

SCULL_REGISTER_OP(fused_softmax_mask)
    .Doc("The softmax of X + Mask along the last axis. Mask broadcasts.")
    .Input("X")
    .Input("Mask", kNoGradient)
    .Output("Out")
    .LowersTo([](Builder& b) { b.Set("Out", Apply("softmax", b["X"] + b["Mask"], {{"axis", -1}})); })
    .InPir();

SCULL_REGISTER_OP(fused_softmax_mask_upper_triangle)
    .Doc("The softmax of each row of X's matrices, up to the diagonal. What lies above that becomes 0.")
    .Input("X")
    .Output("Out")
    .LowersTo([](Builder& b) {
      const Value seen = Apply("tril_triu", b["X"], {{"lower", true}, {"diagonal", 0}});
      const Value hidden = Apply("tril_triu", FullLike(b["X"], -std::numeric_limits<double>::infinity()),
                                 {{"lower", false}, {"diagonal", 1}});
      b.Set("Out", Apply("softmax", seen + hidden, {{"axis", -1}}));
    })
    .InPir();

}  // namespace
}  // namespace scull::operators
