#include "operators/image/slides.h"
#include "operators/shape_rules.h"

// Ops that relate the frames of a video to each other.
namespace scull::operators {
namespace {

void InferTemporalShift(ShapeContext& ctx) {
  CheckRank(ctx, "X", 4);
  internal::IsChannelsLast(ctx, "data_format");
  const int64_t frames = internal::InRange(ctx.Int("seg_num"), 1, "seg_num");
  const int64_t count = ctx.Input("X").shape()[0];
  SCULL_CHECK(count == kUnknownSize || count % frames == 0, "X's {} frames do not divide into clips of {}",
              count, frames);
  const double ratio = ctx.Float("shift_ratio");
  SCULL_CHECK(ratio >= 0 && ratio <= 0.5, "shift_ratio must be from 0 to 0.5, but is {}", ratio);
  InferLikeX(ctx);
}

void InferCorrelation(ShapeContext& ctx) {
  CheckRank(ctx, "Input1", 4);
  const Tensor& x = ctx.Input("Input1");
  CheckType(ctx, "Input2", x.type());
  const auto read = [&](Name attribute, int64_t least) {
    return internal::InRange(ctx.Int(attribute), least, attribute.text());
  };
  const int64_t reach = read("max_displacement", 0);
  const int64_t margin = read("pad_size", 0) - reach - (read("kernel_size", 1) - 1) / 2;
  const int64_t stride = read("stride1", 1);
  const int64_t shifts = reach / read("stride2", 1) * 2 + 1;
  Shape shape{x.shape()[0], shifts * shifts};
  for (const int64_t side : x.shape().Slice(2, 4)) {
    SCULL_CHECK(side == kUnknownSize || side + 2 * margin > 0,
                "images of shape {} are too small for max_displacement and kernel_size", x.shape());
    shape.Append(side == kUnknownSize ? side : (side + 2 * margin + stride - 1) / stride);
  }
  ctx.SetOutput("Output", {x.dtype(), shape});
}

SCULL_REGISTER_OP(temporal_shift)
    .Doc(
        "X holds clips of seg_num frames. In each frame, the first shift_ratio of the channels come from the "
        "frame before, and as many more from the one after. Beyond a clip's ends lie zeros.")
    .Input("X")
    .Output("Out")
    .RequiredAttr("seg_num", AttrType::kInt)
    .Attr("shift_ratio", 0.25F)
    .Attr("data_format", "NCHW")
    .InferShape(InferTemporalShift)
    .GradOp(Gradient::kLinear)
    .LayoutAttr("data_format")
    .Is(kMovesOnly)
    .InPir();

SCULL_REGISTER_OP(correlation)
    .Doc(
        "FlowNet's cost volume: the mean product of a patch of kernel_size in the NCHW images Input1 and one "
        "in "
        "Input2. Patches lie stride1 apart in images padded by pad_size. Output has a channel for each shift "
        "of the second patch, in steps of stride2 up to max_displacement.")
    .Input("Input1")
    .Input("Input2")
    .Output("Output")
    .RequiredAttr("pad_size", AttrType::kInt)
    .RequiredAttr("kernel_size", AttrType::kInt)
    .RequiredAttr("max_displacement", AttrType::kInt)
    .RequiredAttr("stride1", AttrType::kInt)
    .RequiredAttr("stride2", AttrType::kInt)
    .IgnoredAttrs({"corr_type_multiply"})
    .InferShape(InferCorrelation)
    .InPir();

}  // namespace
}  // namespace scull::operators
