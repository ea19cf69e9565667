#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void CheckScalar(const ShapeContext& ctx, Name slot, DType dtype) {
  const Tensor* scalar = ctx.OptionalInput(slot);
  SCULL_CHECK(scalar == nullptr || (scalar->dtype() == dtype && Agree(scalar->size(), 1)),
              "{} must be one number of {}, but is {}", slot.text(), dtype, scalar->type());
}

// State with an element for each of the parameter's.
void InferMoment(ShapeContext& ctx, Name input, Name output) {
  CheckType(ctx, input, ctx.Input("Param").type());
  ctx.SetOutput(output, ctx.Input(input).type());
}

void InferPower(ShapeContext& ctx, Name input, Name output) {
  CheckScalar(ctx, input, ctx.Input("Param").dtype());
  ctx.SetOutput(output, ctx.Input(input).type());
}

void InferParam(ShapeContext& ctx) {
  const Tensor& param = ctx.Input("Param");
  CheckScalar(ctx, "LearningRate", param.dtype());
  ctx.SetOutput("ParamOut", param.type());
}

struct Sgd {
  static void Declare(OpSchema& schema) { schema.Input("LearningRate", kNoGradient); }
  static void Infer(ShapeContext& /*ctx*/) {}
};

struct Momentum {
  static void Declare(OpSchema& schema) {
    schema.Input("LearningRate", kNoGradient)
        .Updates("Velocity", "VelocityOut")
        .RequiredAttr("mu", AttrType::kFloat)
        .Attr("use_nesterov", false)
        .Attr("regularization_method", "")
        .Attr("regularization_coeff", 0.0F)
        .Attr("rescale_grad", 1.0F);
  }
  static void Infer(ShapeContext& ctx) {
    const std::string& method = ctx.String("regularization_method");
    SCULL_CHECK(method.empty() || method == "l2_decay",
                "regularization_method must be empty or l2_decay, but is '{}'", method);
    InferMoment(ctx, "Velocity", "VelocityOut");
  }
};

struct Adagrad {
  static void Declare(OpSchema& schema) {
    schema.Input("LearningRate", kNoGradient).Updates("Moment", "MomentOut").Attr("epsilon", 1e-6F);
  }
  static void Infer(ShapeContext& ctx) { InferMoment(ctx, "Moment", "MomentOut"); }
};

struct Adadelta {
  static void Declare(OpSchema& schema) {
    schema.Input("LearningRate", kOptional | kNoGradient)
        .Updates("AvgSquaredGrad", "AvgSquaredGradOut")
        .Updates("AvgSquaredUpdate", "AvgSquaredUpdateOut")
        .Attr("rho", 0.95F)
        .Attr("epsilon", 1e-6F);
  }
  static void Infer(ShapeContext& ctx) {
    InferMoment(ctx, "AvgSquaredGrad", "AvgSquaredGradOut");
    InferMoment(ctx, "AvgSquaredUpdate", "AvgSquaredUpdateOut");
  }
};

struct Adam {
  static void Declare(OpSchema& schema) {
    schema.Input("LearningRate", kNoGradient)
        .Updates("Moment1", "Moment1Out")
        .Updates("Moment2", "Moment2Out")
        .Updates("Beta1Pow", "Beta1PowOut")
        .Updates("Beta2Pow", "Beta2PowOut")
        .Input("SkipUpdate", kOptional | kNoGradient | kReadByShapeRule)
        .Attr("beta1", 0.9F)
        .OverriddenBy("Beta1Tensor")
        .Attr("beta2", 0.999F)
        .OverriddenBy("Beta2Tensor")
        .Attr("epsilon", 1e-8F)
        .OverriddenBy("EpsilonTensor")
        .Attr("lazy_mode", false)
        .Attr("use_global_beta_pow", false)
        .FixedAttr("amsgrad", false)
        .IgnoredAttrs({"min_row_size_to_use_multithread"});
  }
  static void Infer(ShapeContext& ctx) {
    InferMoment(ctx, "Moment1", "Moment1Out");
    InferMoment(ctx, "Moment2", "Moment2Out");
    CheckScalar(ctx, "SkipUpdate", DType::kBool);
    InferPower(ctx, "Beta1Pow", "Beta1PowOut");
    InferPower(ctx, "Beta2Pow", "Beta2PowOut");
  }
};

struct AdamW {
  static void Declare(OpSchema& schema) {
    schema.With(Adam::Declare).Attr("with_decay", false).Attr("coeff", 0.01F).FixedAttr("lr_ratio", 1.0F);
  }
  static void Infer(ShapeContext& ctx) {
    SCULL_CHECK(!ctx.Bool("lazy_mode"), "lazy_mode is not supported");
    Adam::Infer(ctx);
  }
};

template <typename Optimizer>
void DeclareDense(OpSchema& schema) {
  // Master weights belong to float16 training, whose dtype is refused.
  schema.Updates("Param", "ParamOut")
      .Input("Grad", kNoGradient)
      .With(Optimizer::Declare)
      .IgnoredAttrs({"multi_precision"});
  schema.InferShape([](ShapeContext& ctx) {
    CheckType(ctx, "Grad", ctx.Input("Param").type());
    InferParam(ctx);
    Optimizer::Infer(ctx);
  });
}

// For the table of a lookup. Grad is the gradient of the lookup's result: a row for each of Ids.
template <typename Optimizer>
void DeclareSparse(OpSchema& schema) {
  schema.With(DeclareDense<Optimizer>)
      .Input("Ids")
      .Attr("padding_idx", int64_t{-1})
      .InferShape([](ShapeContext& ctx) {
        CheckRank(ctx, "Param", 2);
        CheckIntegers(ctx, "Ids");
        CheckSameDType(ctx, "Param", "Grad");
        const int64_t expected = Shape{ctx.Input("Ids").size(), ctx.Input("Param").shape()[1]}.Count();
        SCULL_CHECK(Agree(ctx.Input("Grad").size(), expected),
                    "the gradient must have a row of Param for each id");
        InferParam(ctx);
        Optimizer::Infer(ctx);
      });
}

PirSpelling Spelled(std::vector<std::string_view> operands) {
  return {.operands = std::move(operands), .overwrites = -1};
}

PirSpelling SpelledAsAdam() {
  return Spelled({"Param", "Grad", "LearningRate", "Moment1", "Moment2", "", "Beta1Pow", "Beta2Pow", "",
                  "SkipUpdate", "beta1", "beta2", "epsilon"});
}

SCULL_REGISTER_OP(sgd)
    .Doc("Param - LearningRate * Grad.")
    .With(DeclareDense<Sgd>)
    .InPir(Spelled({"Param", "LearningRate", "Grad"}));

SCULL_REGISTER_OP(momentum)
    .Doc(
        "With g = rescale_grad * Grad, plus regularization_coeff * Param for l2_decay: Velocity becomes mu * "
        "Velocity + g. Param moves against that, or with use_nesterov against g + mu * that, times "
        "LearningRate.")
    .With(DeclareDense<Momentum>)
    .InPir(Spelled({"Param", "Grad", "Velocity", "LearningRate"}));

SCULL_REGISTER_OP(adagrad)
    .Doc("Moment grows by Grad², and Param moves against LearningRate * Grad / (sqrt(Moment) + epsilon).")
    .With(DeclareDense<Adagrad>)
    .InPir(Spelled({"Param", "Grad", "Moment", "LearningRate"}));

SCULL_REGISTER_OP(adadelta)
    .Doc(
        "Param moves against LearningRate * d, where d = Grad * sqrt((AvgSquaredUpdate + epsilon) / "
        "(AvgSquaredGradOut + epsilon)). The two averages follow d² and Grad², and decay by rho. Old "
        "programs have no LearningRate, which then is 1.")
    .With(DeclareDense<Adadelta>)
    .InPir(Spelled({"Param", "Grad", "AvgSquaredGrad", "AvgSquaredUpdate", "LearningRate"}));

SCULL_REGISTER_OP(adam)
    .Doc(
        "The moments follow Grad and Grad², and decay by beta1 and beta2. With each divided by 1 - its "
        "BetaPow, Param moves against LearningRate * Moment1 / (sqrt(Moment2) + epsilon). The powers then "
        "advance, unless use_global_beta_pow is set. SkipUpdate leaves all as it is. With lazy_mode, a "
        "sparse gradient leaves alone the rows that it lacks; it must then come straight from one lookup, on "
        "the CPU.")
    .With(DeclareDense<Adam>)
    .InPir(SpelledAsAdam());

SCULL_REGISTER_OP(adamw)
    .Doc(
        "As adam, without lazy_mode. If with_decay is set, Param first loses LearningRate * coeff of itself.")
    .With(DeclareDense<AdamW>)
    .InPir(SpelledAsAdam());

SCULL_REGISTER_OP(private_sgd).With(DeclareSparse<Sgd>);
SCULL_REGISTER_OP(private_momentum).With(DeclareSparse<Momentum>);
SCULL_REGISTER_OP(private_adagrad).With(DeclareSparse<Adagrad>);
SCULL_REGISTER_OP(private_adadelta).With(DeclareSparse<Adadelta>);
SCULL_REGISTER_OP(private_adam).With(DeclareSparse<Adam>);

}  // namespace
}  // namespace scull::operators
