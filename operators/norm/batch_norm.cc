#include "operators/image/image_shapes.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void DeclareAttrs(OpSchema& schema) {
  schema.Attr("epsilon", 1e-5F)
      .Attr("data_layout", "NCHW")
      .Attr("is_test", false)
      .Attr("use_global_stats", false)
      .Attr("trainable_statistics", false)
      .Attr("momentum", 0.9F)
      .FixedAttr("fuse_with_relu", false);
}

// Checks the inputs that have a value for each channel, and returns their type.
TensorType PerChannelType(const ShapeContext& ctx) {
  SCULL_CHECK(ctx.Float("epsilon") >= 0, "epsilon must be at least 0, but is {}", ctx.Float("epsilon"));
  const Tensor& x = ctx.Input("X");
  TensorType type{x.dtype(), {x.shape()[internal::ChannelAxis(ctx)]}};
  for (const Name slot : {Name("Scale"), Name("Bias"), Name("Mean"), Name("Variance")}) {
    if (ctx.OptionalInput(slot) != nullptr) CheckType(ctx, slot, type);
  }
  return type;
}

void Infer(ShapeContext& ctx) {
  const TensorType per_channel = PerChannelType(ctx);
  ctx.SetOutput("Y", ctx.Input("X").type());
  for (const Name slot : {Name("MeanOut"), Name("VarianceOut"), Name("SavedMean"), Name("SavedVariance")})
    ctx.SetOutput(slot, per_channel);
  ctx.SetOutput("ReserveSpace", {per_channel.dtype, {0}});
}

void InferGrad(ShapeContext& ctx) {
  const TensorType per_channel = PerChannelType(ctx);
  CheckType(ctx, "Y@GRAD", ctx.Input("X").type());
  const bool is_global = internal::UsesGlobalStatistics(ctx);
  CheckType(ctx, is_global ? Name("Mean") : Name("SavedMean"), per_channel);
  CheckType(ctx, is_global ? Name("Variance") : Name("SavedVariance"), per_channel);
  const auto type_of = [&](Name slot) {
    return ctx.OptionalInput(slot) ? ctx.Input(slot).type() : per_channel;
  };
  ctx.SetOutput("X@GRAD", ctx.Input("X").type());
  ctx.SetOutput("Scale@GRAD", type_of("Scale"));
  ctx.SetOutput("Bias@GRAD", type_of("Bias"));
}

// Paddle's grad op needs both Scale and Bias, and writes both their gradients or neither.
void MakeGrad(GradContext& ctx) {
  const GradContext::Names mean = ctx.Output("MeanOut");  // Not Mean, which the op may overwrite.
  SlotMap inputs{{"X", ctx.Input("X")},
                 {"SavedMean", ctx.Output("SavedMean")},
                 {"SavedVariance", ctx.Output("SavedVariance")},
                 {"Y@GRAD", ctx.OutputGrad("Y")}};
  SlotMap outputs{{"X@GRAD", ctx.InputGrad("X")}};
  for (const auto& [slot, neutral] : {std::pair<std::string, float>{"Scale", 1}, {"Bias", 0}}) {
    inputs[slot] = ctx.Input(slot);
    if (inputs[slot].empty()) {
      inputs[slot] = ctx.Temporary();
      ctx.Append("fill_any_like", {{"X", mean}}, {{"Out", inputs[slot]}}, {{"value", neutral}});
    }
    if (ctx.WantsInputGrad("Scale") || ctx.WantsInputGrad("Bias"))
      outputs[slot + "@GRAD"] = ctx.WantsInputGrad(slot) ? ctx.InputGrad(slot) : ctx.Temporary();
  }
  const bool is_global = internal::UsesGlobalStatistics(ctx);
  if (is_global) inputs.insert({{"Mean", mean}, {"Variance", ctx.Output("VarianceOut")}});
  // Paddle's grad op overlooks trainable_statistics, so the mode is spelled without it.
  ctx.Append("batch_norm_grad", inputs, outputs, {{"is_test", false}, {"use_global_stats", is_global}});
}

void DeclareForward(OpSchema& schema) {
  schema.Input("X")
      .Input("Scale", kOptional)
      .Input("Bias", kOptional)
      .Output("Y")
      .Updates("Mean", "MeanOut")
      .Updates("Variance", "VarianceOut")
      .Output("SavedMean", kOptional | kNoGradient)
      .Output("SavedVariance", kOptional | kNoGradient)
      .Output("ReserveSpace", kOptional | kNoGradient)
      .With(DeclareAttrs)
      .OverriddenBy("MomentumTensor")
      .InferShape(Infer);
}

template <int kBiasTraits>
void DeclareGrad(OpSchema& schema) {
  schema.Input("X")
      .Input("Scale", kOptional)
      .Input("Bias", kOptional | kBiasTraits)
      .Input("Mean", kOptional | kNoGradient)
      .Input("Variance", kOptional | kNoGradient)
      .Input("SavedMean", kOptional)
      .Input("SavedVariance", kOptional)
      .Input("MeanOut", kOptional | kNoGradient | kNoNeedBuffer)
      .Input("VarianceOut", kOptional | kNoGradient | kNoNeedBuffer)
      .Input("ReserveSpace", kOptional | kNoGradient | kNoNeedBuffer)
      .Input("Y@GRAD")
      .Output("X@GRAD", kOptional)
      .Output("Scale@GRAD", kOptional)
      .Output("Bias@GRAD", kOptional)
      .With(DeclareAttrs)
      .InferShape(InferGrad);
}

PirSpelling Spelling(std::string_view name) {
  return {.name = name,
          .operands = {"X", "Mean", "Variance", "Scale", "Bias"},
          // Checkpoints know a program by its hash, which another output would change.
          .results = {"Y", "MeanOut", "VarianceOut", "SavedMean", "SavedVariance"},
          .renamed = {{"data_format", "data_layout"}},
          .overwrites = -1};
}

SCULL_REGISTER_OP(batch_norm)
    .Doc(
        "(X - mean) / sqrt(variance + epsilon) * Scale + Bias, for each channel of an X of rank 2 to 5. The "
        "channels are axis 1, or the last for NHWC. With use_global_stats, or is_test without "
        "trainable_statistics, it uses Mean and Variance. Otherwise it uses the batch's mean and biased "
        "variance, and MeanOut and VarianceOut move toward those by 1 - momentum; a batch with one value for "
        "each channel passes unchanged. SavedMean is the mean that was used, and SavedVariance is 1 / "
        "sqrt(variance + epsilon). ReserveSpace is empty.")
    .With(DeclareForward)
    .GradMaker(MakeGrad)
    .Is(kHasTrainingMode)
    .LayoutAttr("data_layout")
    .InPir(Spelling("batch_norm"))
    .InPir(Spelling("sync_batch_norm"));

SCULL_REGISTER_OP(batch_norm_grad)
    .Doc("The gradient of batch_norm. It reads Mean and Variance if that used them, and else the saved pair.")
    .With(DeclareGrad<kNoNeedBuffer>);

SCULL_REGISTER_OP(private_activated_norm)
    .Doc("batch_norm of float32 channels that are the last axis, and then an activation.")
    .With(DeclareForward)
    .Attr("@activation", std::vector<float>(5));

SCULL_REGISTER_OP(private_activated_norm_grad)
    .Doc("Its gradient, which works out the activation's input again.")
    .With(DeclareGrad<0>)
    .Attr("@activation", std::vector<float>(5));

}  // namespace
}  // namespace scull::operators
