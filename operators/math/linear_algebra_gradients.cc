#include "operators/math/linear_algebra_gradients.h"

#include <numeric>

#include "framework/compose.h"

namespace scull::operators {
namespace {

Value Mirrored(Value matrices) {
  SCULL_CHECK(matrices.type().known(), "its gradient needs to know the rank of the matrices");
  Axes order(matrices.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.rbegin()[0], order.rbegin()[1]);
  return Transpose(matrices, order);
}

Value Product(Value a, Value b, bool mirrors_a = false, bool mirrors_b = false) {
  return Apply("matmul_v2", a, b, {{"trans_x", mirrors_a}, {"trans_y", mirrors_b}});
}

Value Triangle(Value x, bool is_upper, bool has_diagonal = true) {
  return Apply("tril_triu", x, {{"lower", !is_upper}, {"diagonal", has_diagonal ? 0 : is_upper ? 1 : -1}});
}

// The gradient of x to the power of n, which halves n as the forward op does.
Value PowerGrad(Value x, Value grad, uint64_t n) {
  if (n <= 1) return n == 0 ? FullLike(x, 0) : grad;
  const auto power = [&](uint64_t exponent) {
    return Apply("matrix_power", x, {{"n", static_cast<int64_t>(exponent)}});
  };
  if (n % 2 == 1)
    return Product(power(n - 1), grad, true) + PowerGrad(x, Product(grad, x, false, true), n - 1);
  const Value half = power(n / 2);
  return PowerGrad(x, Product(grad, half, false, true) + Product(half, grad, true), n / 2);
}

}  // namespace

Value ScaledCofactors(Value matrices, Value factors) {
  return Mirrored(Apply("inverse", matrices)) * Unsqueeze(factors, {-1, -1});
}

void MakeSolveGrad(GradContext& ctx) {
  const Value out = ctx.Result("Out");
  const Value x = ctx["X"];
  const Value y = ctx["Y"];
  // With one axis less than X, only the sizes of a run tell whether Y holds vectors.
  const auto columns = [&](Value value) {
    if (out.type().known()) return out.rank() < x.rank() ? Unsqueeze(value, {-1}) : value;
    return Reshape(value, Concat({Slice(ShapeOf(out), 0, 0, x.rank() - 1), Sizes(ctx, {-1})}));
  };
  const Value pulled = Product(Apply("inverse", x), columns(ctx.Grad("Out")), true);
  ctx.AddGrad("X", SumAs(-Product(pulled, columns(out), false, true), x));
  ctx.AddGrad("Y", SumAs(Reshape(pulled, ShapeOf(out)), y));
}

void MakeTriangularGrad(GradContext& ctx) {
  const bool is_mirrored = ctx.Bool("transpose");
  const Value pulled =
      ctx.CallAlike("triangular_solve", {{"Y", ctx.Grad("Out")}}, {{"transpose", !is_mirrored}});
  const Value out = ctx.Result("Out");
  const Value whole = -Product(is_mirrored ? out : pulled, is_mirrored ? pulled : out, false, true);
  ctx.AddGrad("X", SumAs(Triangle(whole, ctx.Bool("upper"), !ctx.Bool("unitriangular")), ctx["X"]));
  ctx.AddGrad("Y", SumAs(pulled, ctx["Y"]));
}

// As in Paddle it is symmetric, which is right for the symmetric changes that X can undergo.
void MakeCholeskyGrad(GradContext& ctx) {
  const auto lower = [&](Value x) { return ctx.Bool("upper") ? Mirrored(x) : x; };
  const Value factor = lower(ctx.Result("Out"));
  const Value inner = Product(factor, Triangle(lower(ctx.Grad("Out")), false), true);
  const Value halved = (Triangle(inner, false) + Triangle(inner, false, false)) * 0.5;
  const Value inverse = Apply("inverse", factor);
  const Value grad = Product(Product(inverse, halved, true), inverse);
  ctx.AddGrad("X", (grad + Mirrored(grad)) * 0.5);
}

void MakePowerGrad(GradContext& ctx) {
  const int64_t n = ctx.Int("n");
  if (n >= 0) return ctx.AddGrad("X", PowerGrad(ctx["X"], ctx.Grad("Out"), n));
  const Value inverse = Apply("inverse", ctx["X"]);
  const Value of_inverse = PowerGrad(inverse, ctx.Grad("Out"), -static_cast<uint64_t>(n));
  ctx.AddGrad("X", -Product(Product(inverse, of_inverse, true), inverse, false, true));
}

}  // namespace scull::operators
