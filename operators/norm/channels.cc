#include "framework/compose.h"
#include "operators/image/image_shapes.h"
#include "operators/shape_rules.h"

// Ops that rescale channels by stored statistics, or by their neighbours.
namespace scull::operators {
namespace {

void InferAffineChannel(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  SCULL_CHECK(x.rank() >= 2, "X must have a rank of at least 2, but has shape {}", x.shape());
  const bool is_last =
      internal::IsChannelsLast(ctx, "data_layout") || ctx.String("data_layout") == "AnyLayout";
  for (const Name slot : {Name("Scale"), Name("Bias")})
    CheckType(ctx, slot, {x.dtype(), {is_last ? x.shape().back() : x.shape()[1]}});
  ctx.SetOutput("Out", x.type());
}

void MakeAffineChannelGrad(GradContext& g) {
  const int rank = g["X"].rank();
  SCULL_CHECK(g["X"].type().known(), "its gradient needs the rank of X, which only a run can tell");
  Axes others;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis != (g.String("data_layout") == "NCHW" ? 1 : rank - 1)) others.push_back(axis);
  }
  const Value arriving = g.Grad("Out");
  g.AddGrad("X", g.CallAlike("affine_channel", {{"X", arriving}, {"Bias", FullLike(g["Bias"], 0)}}));
  g.AddGrad("Scale", Sum(arriving * g["X"], others));
  g.AddGrad("Bias", Sum(arriving, others));
}

void InferDataNorm(ShapeContext& ctx) {
  CheckRank(ctx, "X", 2);
  const Tensor& x = ctx.Input("X");
  const int64_t columns = x.shape()[1];
  const TensorType per_column{x.dtype(), {columns}};
  for (const Name slot : {Name("BatchSize"), Name("BatchSum"), Name("BatchSquareSum")}) {
    CheckType(ctx, slot, per_column);
    ctx.SetOutput(slot, ctx.Input(slot).type());
  }
  if (ctx.Bool("enable_scale_and_shift")) {
    CheckType(ctx, "scale_w", per_column);
    CheckType(ctx, "bias", per_column);
  }
  const int64_t slot_dim = ctx.Int("slot_dim");
  SCULL_CHECK(slot_dim <= 0 || columns == kUnknownSize || columns % slot_dim == 0,
              "X's {} columns do not divide into slots of {}", columns, slot_dim);
  ctx.SetOutput("Y", x.type());
  ctx.SetOutput("Means", per_column);
  ctx.SetOutput("Scales", per_column);
}

void InferLrn(ShapeContext& ctx) {
  CheckRank(ctx, "X", 4);
  internal::IsChannelsLast(ctx, "data_format");
  SCULL_CHECK(ctx.Int("n") % 2 == 1, "n must be positive and odd, but is {}", ctx.Int("n"));
  const Tensor& x = ctx.Input("X");
  ctx.SetOutput("Out", x.type());
  ctx.SetOutput("MidOut", {x.dtype(), x.shape()});
}

SCULL_REGISTER_OP(affine_channel)
    .Doc(
        "X * Scale + Bias, for each channel. The channels are axis 1 for NCHW, and the last for NHWC and "
        "AnyLayout.")
    .Input("X")
    .Input("Scale")
    .Input("Bias")
    .Output("Out")
    .Attr("data_layout", "AnyLayout")
    .InferShape(InferAffineChannel)
    .GradMaker(MakeAffineChannelGrad)
    .LayoutAttr("data_layout")
    .InPir();

SCULL_REGISTER_OP(data_norm)
    .Doc(
        "(X - Means) * Scales for each column, where Means is BatchSum / BatchSize and Scales is "
        "sqrt(BatchSize / BatchSquareSum). With enable_scale_and_shift, times scale_w plus bias. With a "
        "positive slot_dim, each slot of that many columns whose first element is 0 gives zeros. The three "
        "sums pass unchanged.")
    .Input("X")
    .Input("BatchSize")
    .Input("BatchSum")
    .Input("BatchSquareSum")
    .Input("scale_w", kOptional)
    .Input("bias", kOptional)
    .Output("Y")
    .Output("Means", kOptional)
    .Output("Scales", kOptional)
    .Output("BatchSize", kOptional)
    .Output("BatchSum", kOptional)
    .Output("BatchSquareSum", kOptional)
    .Attr("slot_dim", -1)
    .Attr("enable_scale_and_shift", false)
    .IgnoredAttrs({"epsilon", "data_layout", "summary_decay_rate", "sync_stats"})
    .InferShape(InferDataNorm);

void MakeLrnGrad(GradContext& ctx) {
  const Value base = ctx.Result("MidOut");
  const double beta = ctx.Float("beta");
  const Value of_base = ctx.Grad("MidOut") - ctx.Grad("Out") * ctx.Result("Out") / base * beta;
  // The sum over the channels around each is a difference of running sums.
  const int axis = ctx.String("data_format") == "NHWC" ? 3 : 1;
  const int64_t reach = ctx.Int("n") / 2;
  Axes paddings(8);
  paddings[2 * axis] = reach + 1;
  paddings[2 * axis + 1] = reach;
  const Value sums = Apply("cumsum", Apply("pad", of_base, {{"paddings", paddings}}), {{"axis", axis}});
  const Value around = Slice(sums, axis, 2 * reach + 1, INT32_MAX) - Slice(sums, axis, 0, -2 * reach - 1);
  ctx.AddGrad("X", ctx.Grad("Out") * Apply("pow", base, {{"factor", -beta}}) +
                       ctx["X"] * around * (2 * ctx.Float("alpha")));
}

SCULL_REGISTER_OP(lrn)
    .Doc(
        "X / MidOut ^ beta, where MidOut is k + alpha * the sum of X's squares in the n channels around "
        "each.")
    .Input("X")
    .Output("Out")
    .Output("MidOut", kOptional)
    .Attr("n", 5)
    .Attr("k", 2.0F)
    .Attr("alpha", 1e-4F)
    .Attr("beta", 0.75F)
    .Attr("data_format", "AnyLayout")
    .InferShape(InferLrn)
    .InPir()
    .GradMaker(MakeLrnGrad);

}  // namespace
}  // namespace scull::operators
