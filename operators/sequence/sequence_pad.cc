#include "framework/compose.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

constexpr int64_t kLongest = -1;

TensorType ResultType(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  SCULL_CHECK(x.rank() >= 1, "X must have rows, but has rank 0");
  int64_t length = ctx.Int("padded_length");
  SCULL_CHECK(length >= kLongest, "padded_length must be a length or -1, but is {}", length);
  int64_t sequences = kUnknownSize;
  if (ctx.is_run_time()) {
    SCULL_CHECK(!x.lod().empty(), "X must have a LoD that divides its rows into sequences, but has none");
    const Lod::Offsets& offsets = x.lod().back();
    sequences = std::ssize(offsets) - 1;
    int64_t longest = 0;
    for (int64_t i = 0; i < sequences; ++i) longest = std::max(longest, offsets[i + 1] - offsets[i]);
    if (length == kLongest) length = longest;
    SCULL_CHECK(length >= longest, "padded_length is {}, but the longest sequence has {} rows", length,
                longest);
  }
  return {x.dtype(), Shape{sequences, length}.Append(x.shape().Slice(1, x.rank()))};
}

void Infer(ShapeContext& ctx) {
  const TensorType result = ResultType(ctx);
  CheckSameDType(ctx, "X", "PadValue");
  const Tensor& pad = ctx.Input("PadValue");
  const Shape row = result.shape.Slice(2, result.shape.rank());
  SCULL_CHECK(Agree(pad.size(), 1) || Agree(pad.shape(), row),
              "PadValue must be one element or a row of shape {}, but has shape {}", row, pad.shape());
  ctx.SetOutput("Out", result);
  ctx.SetOutput("Length", {DType::kInt64, {result.shape[0]}});
}

void InferGrad(ShapeContext& ctx) {
  CheckType(ctx, "Out@GRAD", ResultType(ctx));
  ctx.SetOutput("X@GRAD", ctx.Input("X").type());
}

void MakeSecondOrder(GradContext& ctx) {
  // The mean only lends its type, so it is never computed.
  const Value zero = FullLike(Apply("mean", ctx["X"]), 0);
  ctx.AddGrad("Out@GRAD",
              ctx.CallFor({"Out", "Length"}, "sequence_pad", {{"X", ctx.Grad("X@GRAD")}, {"PadValue", zero}},
                          {{"padded_length", ctx.Attr("padded_length")}})[0]);
}

SCULL_REGISTER_OP(sequence_pad)
    .Doc(
        "Lays the innermost sequences of X side by side, each filled up to padded_length with PadValue, "
        "which is one element or one row. A padded_length of -1 stands for the longest sequence's. Length "
        "tells each one's own.")
    .Input("X")
    .Input("PadValue", kNoGradient)
    .Output("Out")
    .Output("Length", kOptional | kNoGradient)
    .Attr("padded_length", -1)
    .InferShape(Infer)
    .GradMaker(MakeGradFromSchema)
    .Is(kMovesOnly);

SCULL_REGISTER_OP(sequence_pad_grad)
    .Doc("The gradient of sequence_pad.")
    .Input("X", kNoNeedBuffer)
    .Input("Out@GRAD")
    .Output("X@GRAD")
    .Attr("padded_length", -1)
    .InferShape(InferGrad)
    .GradMaker(MakeSecondOrder);

}  // namespace
}  // namespace scull::operators
