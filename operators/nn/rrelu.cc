#include "framework/compose.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  const double lower = ctx.Float("lower");
  const double upper = ctx.Float("upper");
  SCULL_CHECK(lower >= 0 && lower <= upper && upper <= 1,
              "lower and upper must ascend from 0 to 1, but are {} and {}", lower, upper);
  InferLikeX(ctx);
  ctx.SetOutput("Noise", ctx.Input("X").type());
}

void Lower(Builder& b) {
  const Value x = b["X"];
  const double lower = b.Float("lower");
  const double upper = b.Float("upper");
  Value slopes = FullLike(x, (lower + upper) / 2);
  if (!b.Bool("is_test") && lower < upper) {
    const auto dtype = static_cast<int>(x.type().known() ? x.dtype() : DType::kFloat32);
    slopes = b.Call("uniform_random", {{"ShapeTensor", ShapeOf(x)}},
                    {{"min", lower}, {"max", upper}, {"dtype", dtype}});
  }
  const Value factors = Where(Apply("less_than", x, FullLike(x, 0)), slopes, FullLike(x, 1));
  b.Set("Noise", factors);
  b.Set("Out", b.Bool("is_test") ? Apply("leaky_relu", x, {{"alpha", (lower + upper) / 2}}) : x * factors);
}

SCULL_REGISTER_OP(rrelu)
    .Doc(
        "leaky_relu, with each element's slope drawn from between lower and upper. With is_test, it is their "
        "mean. Noise is what X was multiplied by.")
    .Input("X")
    .Output("Out")
    .Output("Noise", kOptional | kNoGradient)
    .Attr("lower", 1.0F / 8)
    .Attr("upper", 1.0F / 3)
    .Attr("is_test", false)
    .InferShape(Infer)
    .LowersTo(Lower)
    .GradMaker([](GradContext& ctx) { ctx.AddGrad("X", ctx.Grad("Out") * ctx.Result("Noise")); })
    .Is(kRandom | kHasTrainingMode)
    .InPir();

}  // namespace
}  // namespace scull::operators
