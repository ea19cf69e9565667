#include "operators/signal/framing.h"
#include "scull/op_schema.h"

namespace scull::operators {
namespace {

void Declare(OpSchema& schema) {
  schema.Input("X")
      .Output("Out")
      .RequiredAttr("hop_length", AttrType::kInt)
      .Attr("axis", -1)
      .GradOp(Gradient::kLinear)
      .InPir();
}

SCULL_REGISTER_OP(frame)
    .Doc(
        "Cuts a signal into frames of frame_length samples that start hop_length apart. With axis -1, "
        "[..., samples] becomes [..., frame_length, frames], and with axis 0, [samples, ...] becomes "
        "[frames, frame_length, ...].")
    .With(Declare)
    .RequiredAttr("frame_length", AttrType::kInt)
    .Is(kMovesOnly)
    .InferShape([](ShapeContext& ctx) {
      ctx.SetOutput("Out", {ctx.Input("X").dtype(), ReadFrame(ctx).frames()});
    });

SCULL_REGISTER_OP(overlap_add)
    .Doc(
        "Lays frames hop_length apart, and adds them up to a signal. The shapes are those of frame, in "
        "reverse.")
    .With(Declare)
    .InferShape([](ShapeContext& ctx) {
      ctx.SetOutput("Out", {ctx.Input("X").dtype(), ReadOverlapAdd(ctx).signal()});
    });

}  // namespace
}  // namespace scull::operators
