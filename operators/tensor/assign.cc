#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void MakeCopyGrad(GradContext& ctx) {
  ctx.Append("assign", {{"X", ctx.OutputGrad("Out")}}, {{"Out", ctx.InputGrad("X")}});
}

void DeclareCopy(OpSchema& schema) {
  schema.Input("X").Output("Out").Is(kView | kPointwise).InferShape(InferLikeX).GradMaker(MakeCopyGrad);
}

SCULL_REGISTER_OP(assign).Doc("A copy of X.").With(DeclareCopy);

SCULL_REGISTER_OP(share_data)
    .Doc("A copy of X, without its LoD. No gradient passes.")
    .Input("X", kNoGradient)
    .Output("Out", kNoGradient)
    .InferShape([](ShapeContext& ctx) {
      ctx.SetOutput("Out", {ctx.Input("X").dtype(), ctx.Input("X").shape()});
    })
    .Is(kView | kPointwise);

SCULL_REGISTER_OP(merge_selected_rows)
    .Doc("A copy of X, since a sparse gradient is kept as the dense tensor that it stands for.")
    .With(DeclareCopy)
    .LowersTo([](Builder& b) { b.Become("assign"); });

SCULL_REGISTER_OP(get_tensor_from_selected_rows)
    .Doc("A copy of X. It has the rows of zeros too, which Paddle leaves out.")
    .With(DeclareCopy)
    .LowersTo([](Builder& b) { b.Become("assign"); });

}  // namespace
}  // namespace scull::operators
