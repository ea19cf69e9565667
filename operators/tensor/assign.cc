#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void MakeCopyGrad(GradContext& ctx) {
  ctx.Append("assign", {{"X", ctx.OutputGrad("Out")}}, {{"Out", ctx.InputGrad("X")}});
}

SCULL_REGISTER_OP(assign)
    .Doc("A copy of X.")
    .Input("X")
    .Output("Out")
    .Is(kView | kPointwise)
    .InferShape(InferLikeX)
    .GradMaker(MakeCopyGrad)
    .InPir()
    .InPir({.name = "share_data", .overwrites = -1})
    .InPir({.name = "memcpy", .renamed = {{"dst_place_type", ""}}})
    .InPir({.name = "memcpy_d2h", .renamed = {{"dst_place_type", ""}}})
    .InPir({.name = "memcpy_h2d", .renamed = {{"dst_place_type", ""}}})
    .InPir({.name = "assign_out", .operands = {"X", ""}, .overwrites = 1});

SCULL_REGISTER_OP(share_data)
    .Doc("A copy of X, without its LoD. No gradient passes.")
    .Input("X", kNoGradient)
    .Output("Out", kNoGradient)
    .InferShape([](ShapeContext& ctx) {
      ctx.SetOutput("Out", {ctx.Input("X").dtype(), ctx.Input("X").shape()});
    })
    .Is(kView | kPointwise);

SCULL_REGISTER_OP(merge_selected_rows)
    .SameAs("assign")
    .Doc("A copy of X, since a sparse gradient is kept as the dense tensor that it stands for.");

SCULL_REGISTER_OP(get_tensor_from_selected_rows)
    .SameAs("assign")
    .Doc("A copy of X. It has the rows of zeros too, which Paddle leaves out.");

}  // namespace
}  // namespace scull::operators
