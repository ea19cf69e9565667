// Losses that compare each element with its label.
#include "framework/compose.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

template <Lowering kLowering>
void GradLowersTo(OpSchema& grad) {
  grad.LowersTo(kLowering);
}

Value OneMinus(Value x) { return Apply("scale", x, {{"scale", -1}, {"bias", 1}}); }
Value Clip(Value x, double low, double high) { return Apply("clip", x, {{"min", low}, {"max", high}}); }

void InferBce(ShapeContext& ctx) {
  CheckType(ctx, "Label", ctx.Input("X").type());
  InferLikeX(ctx);
}

void LowerBce(Builder& b) {
  const auto log = [](Value p) { return Clip(Apply("log", p), -100, 0); };
  b.Set("Out", log(OneMinus(b["X"])) * (b["Label"] + -1) - log(b["X"]) * b["Label"]);
}

void LowerBceGrad(Builder& b) {
  b.Set("X@GRAD", (b["X"] - b["Label"]) * b["Out@GRAD"] / Clip(b["X"] * OneMinus(b["X"]), 1e-12, 1));
}

SCULL_REGISTER_OP(bce_loss)
    .Doc(
        "The binary cross entropy of the probabilities X and Label, which have one shape. No logarithm "
        "counts "
        "as less than -100.")
    .Input("X")
    .Input("Label", kNoGradient)
    .Output("Out")
    .InferShape(InferBce)
    .LowersTo(LowerBce)
    .GradOp(Gradient::kFromInputs, GradLowersTo<LowerBceGrad>)
    .InPir();

void InferLogLoss(ShapeContext& ctx) {
  CheckType(ctx, "Labels", ctx.Input("Predicted").type());
  ctx.SetOutput("Loss", ctx.Input("Predicted").type());
}

std::array<Value, 2> ChancesOfYesAndNo(Builder& b) {
  return {b["Predicted"] + b.Float("epsilon"), OneMinus(b["Predicted"]) + b.Float("epsilon")};
}

void LowerLogLoss(Builder& b) {
  const auto [yes, no] = ChancesOfYesAndNo(b);
  b.Set("Loss", Apply("log", no) * (b["Labels"] + -1) - Apply("log", yes) * b["Labels"]);
}

void LowerLogLossGrad(Builder& b) {
  const auto [yes, no] = ChancesOfYesAndNo(b);
  b.Set("Predicted@GRAD", Apply("reciprocal", yes * no) * (yes - b["Labels"] * (yes + no)) * b["Loss@GRAD"]);
}

SCULL_REGISTER_OP(log_loss)
    .Doc("The binary cross entropy of Predicted and Labels, with `epsilon` added within each logarithm.")
    .Input("Predicted")
    .Input("Labels", kNoGradient)
    .Output("Loss")
    .RequiredAttr("epsilon", AttrType::kFloat)
    .InferShape(InferLogLoss)
    .LowersTo(LowerLogLoss)
    .GradOp(Gradient::kFromInputs, GradLowersTo<LowerLogLossGrad>)
    .InPir();

void InferHuber(ShapeContext& ctx) {
  CheckType(ctx, "Y", ctx.Input("X").type());
  SCULL_CHECK(ctx.Float("delta") >= 0, "delta must be 0 or more, but is {}", ctx.Float("delta"));
  InferLikeX(ctx);
  ctx.SetOutput("Residual", ctx.Input("X").type());
}

Value HuberSlope(Builder& b, Value residual) { return Clip(residual, -b.Float("delta"), b.Float("delta")); }

SCULL_REGISTER_OP(huber_loss)
    .Doc(
        "Half the square of Residual = Y - X as far as `delta` from 0, and beyond that its straight "
        "continuation.")
    .Input("X")
    .Input("Y")
    .Output("Out")
    .Output("Residual", kOptional)
    .RequiredAttr("delta", AttrType::kFloat)
    .InferShape(InferHuber)
    .LowersTo([](Builder& b) {
      const Value residual = -b["X"] + b["Y"];
      const Value slope = HuberSlope(b, residual);
      b.Set("Residual", residual);
      b.Set("Out", slope * (residual - slope * 0.5));
    })
    .InPir();

SCULL_REGISTER_OP(huber_loss_grad)
    .Doc("The gradient of huber_loss.")
    .Input("Residual")
    .Input("Out@GRAD")
    .Output("X@GRAD", kOptional)
    .Output("Y@GRAD", kOptional)
    .RequiredAttr("delta", AttrType::kFloat)
    .LowersTo([](Builder& b) {
      const Value grad = HuberSlope(b, b["Residual"]) * b["Out@GRAD"];
      b.Set("X@GRAD", -grad);
      b.Set("Y@GRAD", grad);
    });

void InferKldiv(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  CheckType(ctx, "Target", x.type());
  const std::string& reduction = ctx.String("reduction");
  SCULL_CHECK(reduction == "none" || reduction == "sum" || reduction == "mean" || reduction == "batchmean",
              "reduction must be 'none', 'sum', 'mean' or 'batchmean', but is '{}'", reduction);
  ctx.SetOutput("Loss", reduction == "none" ? x.type() : TensorType{x.dtype()});
}

void LowerKldiv(Builder& b) {
  const Value target = b["Target"];
  Value loss;
  if (b.Bool("log_target")) {
    loss = (-b["X"] + target) * Apply("exp", target);
  } else {
    const Value is_void = Apply("less_equal", target, FullLike(target, 0));
    const Value positive = Where(is_void, FullLike(target, 1), target);
    loss = Where(is_void, FullLike(b["X"], 0), (Apply("log", positive) - b["X"]) * positive);
  }
  const std::string& reduction = b.String("reduction");
  if (reduction == "batchmean") loss = Apply("reduce_mean", loss, {{"dim", Axes{0}}});
  b.Set("Loss", reduction == "none" ? loss : reduction == "mean" ? Apply("mean", loss) : Sum(loss, {}));
}

void LowerKldivGrad(Builder& b) {
  const Value ones = FullLike(b["X"], 1);
  Value grad = -ones * Apply(b.Bool("log_target") ? "exp" : "relu", b["Target"]) * b["Loss@GRAD"];
  if (b.String("reduction") == "mean") grad = grad / Sum(ones, {});
  if (b.String("reduction") == "batchmean") grad = grad / Sum(ones, {0});
  b.Set("X@GRAD", grad);
}

// The loss is linear in X, but for its value at 0.
void MakeKldivSecondOrder(GradContext& ctx) {
  const auto loss_at = [&](Value x) { return ctx.CallAlike("kldiv_loss", {{"X", x}}); };
  ctx.AddGrad("Loss@GRAD", loss_at(ctx.Grad("X@GRAD")) - loss_at(FullLike(ctx["X"], 0)));
}

void DeclareKldiv(OpSchema& schema) {
  schema.Input("X")
      .Input("Target", kNoGradient)
      .Output("Loss")
      .Attr("reduction", "mean")
      .Attr("log_target", false)
      .InferShape(InferKldiv)
      .LowersTo(LowerKldiv);
}

SCULL_REGISTER_OP(kldiv_loss)
    .Doc(
        "Target * (log(Target) - X), or 0 where Target is not positive. With log_target, Target holds "
        "logarithms too. `reduction` is 'none', 'sum', 'mean', or 'batchmean', which divides the sum by X's "
        "first size.")
    .With(DeclareKldiv)
    .GradOp(Gradient::kFromInputs,
            [](OpSchema& grad) { grad.LowersTo(LowerKldivGrad).GradMaker(MakeKldivSecondOrder); });

// Paddle 2.6 would ignore log_target.
SCULL_REGISTER_OP(private_kldiv_loss).With(DeclareKldiv).InPir();

}  // namespace
}  // namespace scull::operators
