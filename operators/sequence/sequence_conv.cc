#include "operators/costs.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void DeclareOperands(OpSchema& schema) {
  schema.Input("X")
      .Input("Filter")
      .Input("PaddingData", kOptional)
      .RequiredAttr("contextLength", AttrType::kInt)
      .Attr("contextStart", 0)
      .Attr("contextStride", 1)
      .Attr("paddingTrainable", false);
}

void CheckPadding(const ShapeContext& ctx, int64_t length, int64_t width) {
  SCULL_CHECK(ctx.OptionalInput("PaddingData"), "paddingTrainable is true, but PaddingData is missing");
  const int64_t start = ctx.Int("contextStart");
  const int64_t rows = std::max<int64_t>(0, -start) + std::max<int64_t>(0, start + length - 1);
  SCULL_CHECK(rows > 0, "paddingTrainable is true, but contextStart 0 with contextLength 1 uses no padding");
  CheckType(ctx, "PaddingData", {ctx.Input("X").dtype(), {rows, width}});
}

void Infer(ShapeContext& ctx) {
  // Sums of a start, a length and a row then cannot overflow.
  constexpr int64_t kFarthest = int64_t{1} << 60;
  const int64_t length = ctx.Int("contextLength");
  const int64_t start = ctx.Int("contextStart");
  SCULL_CHECK(length >= 1 && length <= kFarthest, "contextLength must be from 1 to 2^60, but is {}", length);
  SCULL_CHECK(start >= -kFarthest && start <= kFarthest, "contextStart must be within 2^60, but is {}",
              start);
  SCULL_CHECK(ctx.Int("contextStride") == 1, "contextStride must be 1, but is {}", ctx.Int("contextStride"));
  CheckRank(ctx, "X", 2);
  CheckRank(ctx, "Filter", 2);
  CheckSameDType(ctx, "X", "Filter");

  const Tensor& x = ctx.Input("X");
  const Shape& filter = ctx.Input("Filter").shape();
  const int64_t window_size = Shape{length, x.shape()[1]}.Count();
  SCULL_CHECK(Agree(filter[0], window_size),
              "Filter must have {} rows (contextLength {} times X's {} columns), but has {}", window_size,
              length, x.shape()[1], filter[0]);
  if (ctx.Bool("paddingTrainable")) CheckPadding(ctx, length, x.shape()[1]);
  if (ctx.is_run_time()) {
    SCULL_CHECK(!x.lod().empty(), "X must have a LoD that divides its rows into sequences, but has none");
    SCULL_CHECK(x.lod().levels() == 1, "X must have a LoD of one level, but it has {}", x.lod().levels());
  }
  ctx.SetOutput("Out", {x.dtype(), {x.shape()[0], filter[1]}, x.lod()});
}

double CountWindowProducts(const OpContext& ctx, const Tensor& out) {
  return CountRowProducts(ctx.Inputs("Filter"), out);
}

// Padding that is not trainable has no part in the gradient, and Paddle wants its slots left out.
SlotMap WithPadding(const GradContext& ctx, SlotMap slots) {
  if (!ctx.Bool("paddingTrainable")) {
    slots.erase("PaddingData");
    slots.erase("PaddingData@GRAD");
  }
  return slots;
}

GradContext::Names PaddingGrad(GradContext& ctx) {
  return ctx.Bool("paddingTrainable") ? ctx.InputGrad("PaddingData") : GradContext::Names();
}

SlotMap Operands(const GradContext& ctx, GradContext::Names x, GradContext::Names padding,
                 GradContext::Names filter) {
  return WithPadding(
      ctx, {{"X", std::move(x)}, {"PaddingData", std::move(padding)}, {"Filter", std::move(filter)}});
}

void MakeGrad(GradContext& ctx) {
  SlotMap inputs = Operands(ctx, ctx.Input("X"), ctx.Input("PaddingData"), ctx.Input("Filter"));
  inputs["Out@GRAD"] = ctx.OutputGrad("Out");
  ctx.Append("sequence_conv_grad", inputs,
             WithPadding(ctx, {{"X@GRAD", ctx.InputGrad("X")},
                               {"Filter@GRAD", ctx.InputGrad("Filter")},
                               {"PaddingData@GRAD", PaddingGrad(ctx)}}));
}

// The op is linear in its rows (X with the padding) and in its filter. So the second order is the op and its
// gradient again, with one of the two replaced by what flows back to its gradient.
void MakeSecondOrder(GradContext& ctx) {
  const auto append_both = [&](SlotMap operands, const SlotMap& grads) {
    ctx.Append("sequence_conv", operands, {{"Out", ctx.InputGrad("Out@GRAD")}});
    operands["Out@GRAD"] = ctx.Input("Out@GRAD");
    ctx.Append("sequence_conv_grad", operands, WithPadding(ctx, grads));
  };
  const bool trainable = ctx.Bool("paddingTrainable");
  if (ctx.HasOutputGrad("X@GRAD") || (trainable && ctx.HasOutputGrad("PaddingData@GRAD"))) {
    const auto padding = trainable ? ctx.OutputGrad("PaddingData@GRAD", "PaddingData") : GradContext::Names();
    append_both(Operands(ctx, ctx.OutputGrad("X@GRAD", "X"), padding, ctx.Input("Filter")),
                {{"Filter@GRAD", ctx.InputGrad("Filter")}});
  }
  if (ctx.HasOutputGrad("Filter@GRAD")) {
    append_both(Operands(ctx, ctx.Input("X"), ctx.Input("PaddingData"), ctx.OutputGrad("Filter@GRAD")),
                {{"X@GRAD", ctx.InputGrad("X")}, {"PaddingData@GRAD", PaddingGrad(ctx)}});
  }
}

SCULL_REGISTER_OP(sequence_conv)
    .Doc(
        "Slides a window of contextLength rows along each sequence of X [T, N], and multiplies it by Filter "
        "[contextLength * N, M] to give a row of Out [T, M]. The window of step t starts at row t + "
        "contextStart. Where it leaves its sequence it reads zeros or, with paddingTrainable, rows of "
        "PaddingData: first those in front of a sequence, then those behind. X has one LoD level, which Out "
        "shares. contextStride must be 1.")
    .With(DeclareOperands)
    .Output("Out")
    .InferShape(Infer)
    .GradMaker(MakeGrad)
    .GradOp(Gradient::kFromInputs,
            [](OpSchema& grad) {
              grad.Doc("The gradient of sequence_conv. Rows that no window reads get zero.")
                  .GradMaker(MakeSecondOrder);
            })
    .Cost(CountWindowProducts)
    .InPir({.operands = {"X", "PaddingData", "Filter"},
            .renamed = {{"context_length", "contextLength"},
                        {"context_start", "contextStart"},
                        {"context_stride", "contextStride"},
                        {"padding_trainable", "paddingTrainable"}}});

SCULL_REGISTER_OP(private_sequence_conv)
    .Doc("sequence_conv, plus Bias, then relu if asked. With Index, X and Index come from a private lookup.")
    .With(DeclareOperands)
    .Input("Index", kOptional)
    .Input("Bias", kOptional)
    .Attr("@relu", false)
    .Attr("@winograd", false)
    .Output("Out")
    .InferShape(Infer)
    .Cost(CountWindowProducts);

}  // namespace
}  // namespace scull::operators
