#include "operators/tensor/moves.h"

namespace scull::operators {
namespace {

TensorType Flipped(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  for (const int64_t axis : ctx.Ints("axis")) x.shape().ResolveAxis(axis);
  return x.type();
}

SCULL_REGISTER_OP(flip)
    .Doc("X in reverse order along the listed axes.")
    .With(DeclareMove<Flipped>)
    .RequiredAttr("axis", AttrType::kInts)
    .OverriddenBy("@axis")
    .GradMaker([](GradContext& ctx) {
      ctx.Append("flip", {{"X", ctx.OutputGrad("Out")}}, {{"Out", ctx.InputGrad("X")}});
    })
    .InPir();

SCULL_REGISTER_OP(reverse)
    .Doc("Another name for flip.")
    .With(DeclareMove<Flipped>)
    .RequiredAttr("axis", AttrType::kInts)
    .OverriddenBy("@axis")
    .LowersTo([](Builder& b) { b.Become("flip"); })
    .InPir();

TensorType Rolled(const ShapeContext& ctx) {
  const size_t count = std::max<size_t>(ctx.Ints("axis").size(), 1);
  SCULL_CHECK(!ctx.IsKnown("shifts") || ctx.Ints("shifts").size() == count,
              "shifts must have {} entries, but has {}", count, ctx.Ints("shifts").size());
  return Flipped(ctx);
}

SCULL_REGISTER_OP(roll)
    .Doc("Rotates X by `shifts` along the listed axes, or its elements as one row if none is listed.")
    .With(DeclareMoveAndGrad<Rolled>)
    .Attr("shifts", std::vector<int64_t>())
    .OverriddenBy("ShiftsTensor")
    .Attr("axis", std::vector<int64_t>())
    .InPir();

}  // namespace
}  // namespace scull::operators
