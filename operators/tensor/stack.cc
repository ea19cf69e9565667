#include "operators/tensor/moves.h"

namespace scull::operators {
namespace {

TensorType Stacked(const ShapeContext& ctx) {
  const auto parts = ctx.Inputs("X");
  for (size_t i = 1; i < parts.size(); ++i) {
    SCULL_CHECK(parts[i]->dtype() == parts[0]->dtype() && Agree(parts[i]->shape(), parts[0]->shape()),
                "the inputs must have one dtype and shape, but X[0] is {} and X[{}] is {}", parts[0]->type(),
                i, parts[i]->type());
  }
  const Shape shape = WithNewAxis(parts[0]->shape(), ctx.Int("axis"), std::ssize(parts));
  return {parts[0]->dtype(), shape, shape.ResolveAxis(ctx.Int("axis")) == 0 ? Lod() : parts[0]->lod()};
}

SCULL_REGISTER_OP(stack)
    .Doc(
        "Joins tensors of one shape along a new axis. Unless that is the first, Y shares the first one's "
        "LoD.")
    .Input("X", kList)
    .Output("Y")
    .Attr("axis", 0)
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Y", Stacked(ctx)); })
    .GradOp(Gradient::kLinear)
    .Is(kMovesOnly)
    .InPir();

void SetSlices(ShapeContext& ctx, Name slot, bool shares_lod) {
  const Tensor& x = ctx.Input("X");
  const int axis = x.shape().ResolveAxis(ctx.Int("axis"));
  CheckOutputCount(ctx, slot, x.shape()[axis]);
  const TensorType slice{x.dtype(), x.shape().Slice(0, axis).Append(x.shape().Slice(axis + 1, x.rank())),
                         shares_lod && axis != 0 ? x.lod() : Lod()};
  for (size_t i = 0; i < ctx.CountOutputs(slot); ++i) ctx.SetOutput(slot, i, slice);
}

SCULL_REGISTER_OP(unstack)
    .Doc("The slices of X along one axis, without that axis.")
    .Input("X")
    .Output("Y", kList | kOptional)
    .Attr("axis", 0)
    .Attr("num", 0)
    .InferShape([](ShapeContext& ctx) { SetSlices(ctx, "Y", /*shares_lod=*/false); })
    .GradMaker(MakeGradFromSchema)
    .Is(kMovesOnly)
    .InPir();

SCULL_REGISTER_OP(unstack_grad)
    .Doc("The gradient of unstack.")
    .Input("Y@GRAD", kList)
    .Output("X@GRAD")
    .Attr("axis", 0)
    .Attr("num", 0)
    .Is(kMovesOnly)
    .LowersTo([](Builder& b) { b.Become("stack", {{"X", b.Inputs("Y@GRAD")}}); });

SCULL_REGISTER_OP(unbind)
    .Doc("As unstack. Unless the axis is 0, the slices share X's LoD.")
    .Input("X")
    .Output("Out", kList | kOptional)
    .Attr("axis", 0)
    .InferShape([](ShapeContext& ctx) { SetSlices(ctx, "Out", /*shares_lod=*/true); })
    .GradMaker([](GradContext& ctx) {
      ctx.Append("stack", {{"X", ctx.OutputGrad("Out")}}, {{"Y", ctx.InputGrad("X")}});
    })
    .Is(kMovesOnly)
    .InPir();

}  // namespace
}  // namespace scull::operators
