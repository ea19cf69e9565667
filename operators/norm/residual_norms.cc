// rms_norm, and the ops of language models that add a residual before they normalize.
#include "framework/compose.h"
#include "scull/op_schema.h"

namespace scull::operators {
namespace {

// Squares of 16-bit floats overflow easily, and their weights are often float32.
Value Widened(Value x) {
  return x && IsFloat(x.dtype()) && SizeOf(x.dtype()) < sizeof(float) ? Cast(x, DType::kFloat32) : x;
}

Value Flat(Value x) { return x ? Reshape(Widened(x), Axes{-1}) : x; }

Value RowsFrom(Value x, int64_t axis) {
  return Apply("flatten_contiguous_range", Widened(x), {{"start_axis", axis}, {"stop_axis", -1}});
}

Value Like(Value rows, Value x) {
  return Reshape(x.type().known() ? Cast(rows, x.dtype()) : rows, ShapeOf(x));
}

void CheckSettings(const Builder& b) {
  SCULL_CHECK(b.Float("epsilon") >= 0, "epsilon must be at least 0, but is {}", b.Float("epsilon"));
}

void SetResult(Builder& b, Value rows) {
  if (b.Float("quant_scale") <= 0) return b.Set("out", Like(rows, b["x"]));
  const Value exact = Apply("clip", rows * (b.Float("quant_max_bound") * b.Float("quant_scale")),
                            {{"min", b.Attr("quant_min_bound")}, {"max", b.Attr("quant_max_bound")}});
  Value levels = Apply("round", exact);
  if (b.Int("quant_round_type") == 0) {
    const Value is_half = Apply("equal", Apply("abs", exact - levels), FullLike(exact, 0.5));
    levels = Where(is_half, Apply("round", exact * 0.5) * 2, levels);
  }
  b.Set("out", Reshape(Cast(levels, DType::kInt8), ShapeOf(b["x"])));
}

// As in Paddle, the bias counts only beside a residual.
Value AddResidual(const Builder& b, double alpha) {
  const int64_t axis = b.Int("begin_norm_axis");
  const Value rows = RowsFrom(b["x"], axis);
  if (!b["residual"]) return rows;
  const Value residual = RowsFrom(b["residual"], axis);
  const Value sum = rows + (alpha == 1 ? residual : residual * alpha);
  return b["bias"] ? sum + Flat(b["bias"]) : sum;
}

void SetRmsNorm(Builder& b, Value rows, Value weight, Value bias, std::string_view inverse_slot) {
  const Value mean_square = Apply("reduce_mean", Apply("square", rows), {{"dim", Axes{-1}}});
  const Value inverse = Apply("rsqrt", mean_square + b.Float("epsilon"));
  Value out = rows * Unsqueeze(inverse, {-1});
  if (weight) out = out * Flat(weight);
  if (bias) out = out + Flat(bias);
  SetResult(b, out);
  b.Set(inverse_slot, inverse);
}

void LowerResidualRmsNorm(Builder& b) {
  CheckSettings(b);
  const Value rows = AddResidual(b, 1);
  b.Set("residual_out", Like(rows, b["x"]));
  SetRmsNorm(b, rows, b["norm_weight"], b["norm_bias"], "inv_var");
}

// Paddle 3.3 gave the name to an op of (x, scale) with the results (out, inv_var), whose second operand and
// second result stand where the older op has bias and residual_out.
void LowerEitherRmsNorm(Builder& b) {
  if (b["norm_weight"]) return LowerResidualRmsNorm(b);
  CheckSettings(b);
  const int64_t axes = std::max<int64_t>(std::ssize(b.Ints("normalized_shape")), 1);
  SetRmsNorm(b, RowsFrom(b["x"], -axes), b["bias"], {}, "residual_out");
}

void LowerResidualLayerNorm(Builder& b) {
  CheckSettings(b);
  const Value rows = AddResidual(b, b.Float("residual_alpha"));
  const Value matrix = Reshape(rows, Concat({Sizes(b, {-1}), SizeOf(rows, -1)}));
  const std::vector<Value> results =
      b.CallFor({"Y", "Mean", "Variance"}, "layer_norm",
                {{"X", matrix}, {"Scale", Flat(b["norm_weight"])}, {"Bias", Flat(b["norm_bias"])}},
                {{"epsilon", b.Attr("epsilon")}});
  const Value sum = !b["residual"] && b["bias"] ? rows + Flat(b["bias"]) : rows;
  SetResult(b, b["norm_weight"] || b["norm_bias"] ? results[0] : sum);
  b.Set("residual_out", Like(rows, b["x"]));
  b.Set("mean", results[1]);
  b.Set("variance", Apply("rsqrt", results[2] + b.Float("epsilon")));
}

template <int kWeightTraits>
void Declare(OpSchema& schema) {
  schema.Input("x")
      .Input("bias", kOptional)
      .Input("residual", kOptional)
      .Input("norm_weight", kWeightTraits)
      .Input("norm_bias", kOptional)
      .Output("out")
      .Output("residual_out", kOptional)
      .Attr("epsilon", 1e-5F)
      .Attr("begin_norm_axis", 1)
      .Attr("quant_scale", -1.0F)
      .Attr("quant_round_type", 0)
      .Attr("quant_max_bound", 0.0F)
      .Attr("quant_min_bound", 0.0F);
}

template <int kWeightTraits>
void DeclareRmsNorm(OpSchema& schema) {
  schema.With(Declare<kWeightTraits>)
      .Output("inv_var", kOptional | kNoGradient)
      .LowersTo(LowerResidualRmsNorm);
}

void DeclareLayerNorm(OpSchema& schema) {
  schema.With(Declare<kOptional>)
      .Output("mean", kOptional | kNoGradient)
      .Output("variance", kOptional | kNoGradient)
      .Attr("residual_alpha", 1.0F)
      .LowersTo(LowerResidualLayerNorm);
}

SCULL_REGISTER_OP(rms_norm)
    .Doc(
        "residual_out is x + residual + bias, or just x if there is no residual. out is that times inv_var "
        "and norm_weight, plus norm_bias. inv_var is 1 / sqrt(mean square + epsilon), over the axes from "
        "begin_norm_axis on. If quant_scale is positive, out is multiplied by that and by quant_max_bound, "
        "held within the bounds, and rounded to int8. quant_round_type 0 rounds halves to even, and 1 away "
        "from 0.")
    .With(DeclareRmsNorm<0>)
    .IgnoredAttrs({"normalized_shape"});

SCULL_REGISTER_OP(fused_rms_norm_quant).Doc("Paddle 3.3's name for rms_norm.").With(DeclareRmsNorm<0>);

SCULL_REGISTER_OP(fused_bias_residual_layernorm)
    .Doc(
        "residual_out is x + residual_alpha * residual + bias, or just x if there is no residual. out is its "
        "layer_norm; with neither norm_weight nor norm_bias, it is the plain sum of the operands. mean and "
        "variance are flat, and the latter holds 1 / sqrt(variance + epsilon). quant_scale works as in "
        "rms_norm.")
    .With(DeclareLayerNorm);

// Paddle 2.6 has kernels for these only on a GPU, so a converted model has their parts instead.
SCULL_REGISTER_OP(private_fused_rms_norm_quant).With(DeclareRmsNorm<0>).InPir();
SCULL_REGISTER_OP(private_fused_bias_residual_layernorm).With(DeclareLayerNorm).InPir();
SCULL_REGISTER_OP(private_rms_norm)
    .With(DeclareRmsNorm<kOptional>)
    .Attr("normalized_shape", std::vector<int64_t>())
    .LowersTo(LowerEitherRmsNorm)
    .InPir();

}  // namespace
}  // namespace scull::operators
