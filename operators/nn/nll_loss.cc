#include "framework/compose.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  SCULL_CHECK(x.rank() >= 2, "X must have its classes on axis 1, but has shape {}", x.shape());
  const Shape places = x.shape().Slice(0, 1).Append(x.shape().Slice(2, x.rank()));
  CheckType(ctx, "Label", {DType::kInt64, places});
  if (ctx.OptionalInput("Weight") != nullptr) CheckType(ctx, "Weight", {x.dtype(), {x.shape()[1]}});
  const std::string& reduction = ctx.String("reduction");
  SCULL_CHECK(reduction == "none" || reduction == "sum" || reduction == "mean",
              "reduction must be 'none', 'sum' or 'mean', but is '{}'", reduction);
  ctx.SetOutput("Out", {x.dtype(), reduction == "none" ? places : Shape()});
  ctx.SetOutput("Total_weight", {x.dtype()});
}

// The labels, with an axis of size 1 in the place of the classes.
class Labels {
 public:
  explicit Labels(Builder& b) {
    const Value labels = Unsqueeze(b["Label"], {1});
    is_ignored_ = Apply("equal", labels, Scalar(b, b.Int("ignore_index"), DType::kInt64));
    classes_ = Masked(labels);
    const Value table =
        b["Weight"] ? b["Weight"] : Expand(FullLike(Apply("mean", b["X"]), 1), SizeOf(b["X"], 1));
    // Unlike a gather, a lookup refuses a negative label.
    const Value rows = b.Call("lookup_table_v2", {{"W", Unsqueeze(table, {1})}, {"Ids", classes_}});
    weights_ = Masked(Sum(rows, {-1}));
  }

  Value classes() const { return classes_; }
  Value weights() const { return weights_; }
  Value Masked(Value x) const { return Where(is_ignored_, FullLike(x, 0), x); }

  // Where all labels are ignored, the mean is 0.
  Value Averaged(Value sum) const {
    const Value total = Sum(weights_, {});
    return sum / Where(Apply("logical_not", total), FullLike(total, 1), total);
  }

 private:
  Value is_ignored_;
  Value classes_;
  Value weights_;
};

void Lower(Builder& b) {
  const Labels labels(b);
  const Value scores =
      b.Call("take_along_axis", {{"Input", b["X"]}, {"Index", labels.classes()}}, {{"Axis", 1}});
  const Value losses = labels.Masked(-scores) * labels.weights();
  const bool keeps_places = b.String("reduction") == "none";
  const Value sum = Sum(losses, keeps_places ? Axes{1} : Axes());
  const Value total = Sum(labels.weights(), {});
  b.Set("Out", b.String("reduction") == "mean" ? labels.Averaged(sum) : sum);
  b.Set("Total_weight", keeps_places ? FullLike(total, 0) : total);
}

void LowerGrad(Builder& b) {
  const Labels labels(b);
  Value grad = b["Out@GRAD"];
  if (b.String("reduction") == "none") grad = Unsqueeze(grad, {1});
  if (b.String("reduction") == "mean") grad = labels.Averaged(grad);
  const Builder::Arguments inputs{
      {"Input", b["X"]}, {"Index", labels.classes()}, {"Result@GRAD", -labels.weights() * grad}};
  b.Set("X@GRAD", b.Call("take_along_axis_grad", inputs, {{"Axis", 1}}));
}

SCULL_REGISTER_OP(nll_loss)
    .Doc(
        "Minus the element of X that each Label names along axis 1, times that class's Weight. A label equal "
        "to "
        "ignore_index gives 0. `reduction` is 'none', 'sum', or 'mean', which divides the sum by "
        "Total_weight.")
    .Input("X")
    .Input("Label", kNoGradient)
    .Input("Weight", kOptional | kNoGradient)
    .Output("Out")
    .Output("Total_weight", kOptional | kNoGradient)
    .Attr("ignore_index", int64_t{-100})
    .Attr("reduction", "mean")
    .InferShape(Infer)
    .LowersTo(Lower)
    .GradOp(Gradient::kLinear,
            [](OpSchema& grad) { grad.Input("Total_weight", kOptional | kNoNeedBuffer).LowersTo(LowerGrad); })
    .InPir();

}  // namespace
}  // namespace scull::operators
