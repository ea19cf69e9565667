// The ops that draw from a distribution for each element or row of a tensor. All take their numbers from the
// session's stream.
#include "framework/compose.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void DeclareDraw(OpSchema& schema) { schema.Input("X", kNoGradient).Output("Out", kNoGradient).Is(kRandom); }

SCULL_REGISTER_OP(bernoulli)
    .Doc("1 with the probability in X, and otherwise 0, in X's dtype.")
    .With(DeclareDraw)
    .InferShape(InferLikeX)
    .InPir();

SCULL_REGISTER_OP(poisson)
    .Doc("Counts drawn from the Poisson distributions whose rates are in X, in X's dtype.")
    .With(DeclareDraw)
    .InferShape(InferLikeX)
    .InPir();

SCULL_REGISTER_OP(standard_gamma)
    .Doc("Floats drawn from the gamma distributions whose shapes are in X, and whose scale is 1.")
    .Input("X")
    .Output("Out")
    .Is(kRandom)
    .InferShape(InferLikeX)
    .InPir();

SCULL_REGISTER_OP(dirichlet)
    .Doc("For each lane of concentrations along Alpha's last axis, a draw from that Dirichlet distribution.")
    .Input("Alpha")
    .Output("Out")
    .Is(kRandom)
    .LowersTo([](Builder& b) {
      const Value weights = Apply("standard_gamma", b["Alpha"]);
      b.Set("Out", weights / Sum(weights, {-1}, /*keeps_rank=*/true));
    })
    .InPir();

SCULL_REGISTER_OP(exponential)
    .Doc("A tensor of X's type, drawn from the exponential distribution whose rate is `lambda`.")
    .Input("X", kNoNeedBuffer | kNoGradient)
    .Output("Out", kNoGradient)
    .Attr("lambda", 1.0F)
    .Is(kRandom)
    .InferShape([](ShapeContext& ctx) {
      SCULL_CHECK(ctx.Float("lambda") > 0, "lambda must be positive, but is {}", ctx.Float("lambda"));
      InferLikeX(ctx);
    })
    .InPir({.renamed = {{"lam", "lambda"}}});

SCULL_REGISTER_OP(binomial)
    .Doc("The number of successes, in int64, among Count trials that each succeed with probability Prob.")
    .Input("Count", kNoGradient)
    .Input("Prob", kNoGradient)
    .Output("Out", kNoGradient)
    .Is(kRandom)
    .InferShape([](ShapeContext& ctx) {
      CheckType(ctx, "Prob", ctx.Input("Count").type());
      ctx.SetOutput("Out", {DType::kInt64, ctx.Input("Count").shape()});
    })
    .InPir();

SCULL_REGISTER_OP(gumbel_softmax)
    .Doc(
        "The softmax along `axis` of X plus Gumbel noise, divided by `temperature`. With `hard`, the largest "
        "of each lane becomes 1, and the others 0.")
    .Input("X")
    .Output("Out")
    .Attr("temperature", 1.0F)
    .Attr("hard", false)
    .Attr("axis", -1)
    .Is(kRandom)
    .InferShape([](ShapeContext& ctx) {
      CheckLaneAxis(ctx, "X");
      SCULL_CHECK(ctx.Float("temperature") > 0, "temperature must be positive, but is {}",
                  ctx.Float("temperature"));
      InferLikeX(ctx);
    })
    .InPir()
    .GradMaker([](GradContext& ctx) {
      const Value out = ctx.Result("Out");
      const Value pull = ctx.CallAlike("softmax_grad", {{"Out", out}, {"Out@GRAD", ctx.Grad("Out")}});
      ctx.AddGrad("X", pull * (1 / ctx.Float("temperature")));
    });

}  // namespace
}  // namespace scull::operators
