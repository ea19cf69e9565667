#include <numbers>

#include "framework/compose.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void DeclareFunction(OpSchema& schema) {
  schema.Input("X").Output("Out").Is(kPointwise).InferShape(InferLikeX).InPir();
}

void InferLikeLowerCaseX(ShapeContext& ctx) { ctx.SetOutput("out", ctx.Input("x").type()); }

// Paddle's newer ops spell their slots in lower case.
void DeclareNewerFunction(OpSchema& schema) {
  schema.Input("x").Output("out").Is(kPointwise).InferShape(InferLikeLowerCaseX).InPir();
}

void InferPolygamma(ShapeContext& ctx) {
  constexpr int kHighestOrder = 170;  // The result is a multiple of n!, which must fit float64.
  SCULL_CHECK(ctx.Int("n") >= 0 && ctx.Int("n") <= kHighestOrder, "n must be from 0 to {}, but is {}",
              kHighestOrder, ctx.Int("n"));
  InferLikeLowerCaseX(ctx);
}

SCULL_REGISTER_OP(erfinv)
    .Doc("The inverse of erf. Beyond -1 and 1, it is NaN.")
    .With(DeclareFunction)
    .GradMaker([](GradContext& ctx) {
      const Value growth = Apply("exp", Apply("square", ctx.Result("Out")));
      // An attribute has only the digits of a float32, so the factor comes in two parts.
      constexpr double kFactor = 0.5 / std::numbers::inv_sqrtpi;
      constexpr double kRounded = static_cast<float>(kFactor);
      ctx.AddGrad("X", ctx.Grad("Out") * (growth * kRounded + growth * (kFactor - kRounded)));
    });

SCULL_REGISTER_OP(lgamma)
    .Doc("The logarithm of the gamma function's magnitude.")
    .With(DeclareFunction)
    .GradMaker([](GradContext& ctx) { ctx.AddGrad("X", ctx.Grad("Out") * Apply("digamma", ctx["X"])); })
    .InPir("gammaln");

SCULL_REGISTER_OP(digamma)
    .Doc("The derivative of lgamma.")
    .With(DeclareFunction)
    .GradMaker([](GradContext& ctx) {
      ctx.AddGrad("X", ctx.Grad("Out") * Apply("polygamma", ctx["X"], {{"n", 1}}));
    });

SCULL_REGISTER_OP(polygamma)
    .Doc("The derivative of digamma of order `n`.")
    .With(DeclareNewerFunction)
    .RequiredAttr("n", AttrType::kInt)
    .InferShape(InferPolygamma)
    .GradMaker([](GradContext& ctx) {
      ctx.AddGrad("x", ctx.Grad("out") * Apply("polygamma", ctx["x"], {{"n", ctx.Int("n") + 1}}));
    });

// i1(x) / x, which is 1/2 at 0.
Value OverX(GradContext& ctx) {
  const Value zeros = -Apply("abs", Apply("sign", ctx["x"])) + 1;
  return (ctx.Result("out") + zeros * 0.5) / (ctx["x"] + zeros);
}

// What the factor exp(-abs(x)) takes from the slope.
Value Fading(GradContext& ctx) { return Apply("sign", ctx["x"]) * ctx.Result("out"); }

SCULL_REGISTER_OP(i0)
    .Doc("The modified Bessel function of the first kind, of order 0.")
    .With(DeclareNewerFunction)
    .GradMaker([](GradContext& ctx) { ctx.AddGrad("x", ctx.Grad("out") * Apply("i1", ctx["x"])); });
SCULL_REGISTER_OP(i1)
    .Doc("The modified Bessel function of the first kind, of order 1.")
    .With(DeclareNewerFunction)
    .GradMaker([](GradContext& ctx) {
      ctx.AddGrad("x", ctx.Grad("out") * (Apply("i0", ctx["x"]) - OverX(ctx)));
    });
SCULL_REGISTER_OP(i0e)
    .Doc("exp(-abs(x)) * i0(x), which does not overflow.")
    .With(DeclareNewerFunction)
    .GradMaker([](GradContext& ctx) {
      ctx.AddGrad("x", ctx.Grad("out") * (Apply("i1e", ctx["x"]) - Fading(ctx)));
    });
SCULL_REGISTER_OP(i1e)
    .Doc("exp(-abs(x)) * i1(x), which does not overflow.")
    .With(DeclareNewerFunction)
    .GradMaker([](GradContext& ctx) {
      ctx.AddGrad("x", ctx.Grad("out") * (Apply("i0e", ctx["x"]) - OverX(ctx) - Fading(ctx)));
    });

}  // namespace
}  // namespace scull::operators
