#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  TensorType result = ctx.Input("X").type();
  if (const DType dtype = DTypeFromCode(ctx.Int("dtype")); dtype != DType::kUnknown) result.dtype = dtype;
  ctx.SetOutput("Out", std::move(result));
}

SCULL_REGISTER_OP(fill_any_like)
    .Doc(
        "A tensor with X's shape and LoD that holds `value` everywhere. `dtype` is a dtype's code, or -1 for "
        "X's.")
    .Input("X", kNoNeedBuffer)
    .Output("Out", kNoGradient)
    .Attr("value", 0.0F)
    .OverriddenBy("@value")
    .Attr("dtype", -1)
    .InferShape(Infer)
    .Is(kMovesOnly)
    .InPir("full_like")
    .InPir("empty_like");

SCULL_REGISTER_OP(fill_zeros_like)
    .Doc("Zeros with X's dtype, shape and LoD.")
    .Input("X", kNoNeedBuffer)
    .Output("Out", kNoGradient)
    .Is(kMovesOnly)
    .LowersTo([](Builder& b) { b.Become("fill_any_like"); });

}  // namespace
}  // namespace scull::operators
