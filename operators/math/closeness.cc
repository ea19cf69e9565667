#include "framework/compose.h"
#include "framework/host_slots.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void DeclareTolerant(OpSchema& schema) {
  schema.Input("Input", kNoGradient)
      .Input("Other", kNoGradient)
      .Input("Rtol", kOptional | kNoGradient | internal::kOnHost)
      .Input("Atol", kOptional | kNoGradient | internal::kOnHost)
      .Output("Out", kNoGradient)
      .Attr("rtol", "1e-5")
      .Attr("atol", "1e-8")
      .Attr("equal_nan", false)
      .InPir();
}

void InferIsclose(ShapeContext& ctx) {
  CheckType(ctx, "Other", ctx.Input("Input").type());
  for (const Name slot : {Name("Rtol"), Name("Atol")}) {
    const Tensor* tolerance = ctx.OptionalInput(slot);
    SCULL_CHECK(tolerance == nullptr || Agree(tolerance->size(), 1),
                "{} must hold one element, but has shape {}", slot.text(), tolerance->shape());
  }
  ctx.SetOutput("Out", {DType::kBool, ctx.Input("Input").shape()});
}

void InferEqualAll(ShapeContext& ctx) {
  CheckSameDType(ctx, "X", "Y");
  ctx.SetOutput("Out", {DType::kBool});
}

SCULL_REGISTER_OP(isclose)
    .Doc(
        "Whether abs(Input - Other) <= atol + rtol * abs(Other), for two of one shape. An infinity is close "
        "only to itself, and so is NaN with equal_nan. The tensors Rtol and Atol replace the attributes, "
        "which spell their numbers as text.")
    .With(DeclareTolerant)
    .InferShape(InferIsclose);

SCULL_REGISTER_OP(allclose)
    .Doc("Whether isclose holds for all elements, with rank 0.")
    .With(DeclareTolerant)
    .LowersTo([](Builder& b) {
      b.Set("Out", Apply("reduce_all", b.CallAlike("isclose"), {{"reduce_all", true}}));
    });

SCULL_REGISTER_OP(equal_all)
    .Doc("Whether X and Y have the same shape and the same elements, with rank 0.")
    .Input("X", kNoGradient)
    .Input("Y", kNoGradient)
    .Output("Out", kNoGradient)
    .InferShape(InferEqualAll)
    .InPir();

}  // namespace
}  // namespace scull::operators
