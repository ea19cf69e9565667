#include <cmath>

#include "framework/compose.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void InferRenorm(ShapeContext& ctx) {
  ctx.Input("X").shape().ResolveAxis(ctx.Int("axis"));
  SCULL_CHECK(ctx.Float("p") > 0, "p must be positive, but is {}", ctx.Float("p"));
  SCULL_CHECK(ctx.Float("max_norm") >= 0, "max_norm must be 0 or more, but is {}", ctx.Float("max_norm"));
  InferLikeX(ctx);
}

SCULL_REGISTER_OP(l1_norm)
    .Doc("The sum of the magnitudes of all elements, with rank 0.")
    .Input("X")
    .Output("Out")
    .LowersTo([](Builder& b) { b.Set("Out", Sum(Apply("abs", b["X"]), {})); })
    .InPir();

SCULL_REGISTER_OP(dist)
    .Doc("The p_norm of order `p` of all of X - Y, which broadcast.")
    .Input("X")
    .Input("Y")
    .Output("Out")
    .Attr("p", 2.0F)
    .LowersTo([](Builder& b) {
      b.Set("Out", Apply("p_norm", b["X"] - b["Y"], {{"porder", b.Attr("p")}, {"asvector", true}}));
    })
    .InPir();

void MakeRenormGrad(GradContext& ctx) {
  const Value x = ctx["X"];
  SCULL_CHECK(x.type().known(), "its gradient needs to know the rank of X");
  Axes others;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis != x.shape().ResolveAxis(ctx.Int("axis"))) others.push_back(axis);
  }
  const auto sum = [&](Value terms) { return others.empty() ? terms : Sum(terms, others, true); };
  const auto power = [](Value base, Value exponent) { return Apply("elementwise_pow", base, exponent); };
  const Value p = FullLike(sum(x), ctx.Float("p"));
  const Value most = FullLike(p, ctx.Float("max_norm"));
  const Value sizes = Apply("abs", x);
  const Value own = others.empty() ? sizes
                    : std::isinf(ctx.Float("p"))
                        ? Apply("reduce_max", sizes, {{"dim", others}, {"keep_dim", true}})
                        : power(sum(power(sizes, p)), Apply("reciprocal", p));
  const Value norm = Apply("elementwise_max", own, most);
  const Value slope =
      Apply("sign", x) * (std::isinf(ctx.Float("p"))
                              ? Cast(Apply("equal", sizes, norm), x.dtype())
                              : power(sizes / norm + (-Apply("abs", Apply("sign", x)) + 1), p + -1));
  const Value grad = ctx.Grad("Out");
  ctx.AddGrad("X", most / norm * (grad - Apply("sign", norm - most) * slope * sum(grad * x) / norm));
}

SCULL_REGISTER_OP(renorm)
    .Doc(
        "X, with each slice across `axis` scaled down if need be, so that its norm of order `p` is max_norm.")
    .Input("X")
    .Output("Out")
    .RequiredAttr("p", AttrType::kFloat)
    .RequiredAttr("axis", AttrType::kInt)
    .RequiredAttr("max_norm", AttrType::kFloat)
    .InferShape(InferRenorm)
    .InPir()
    .GradMaker(MakeRenormGrad);

}  // namespace
}  // namespace scull::operators
