#include "framework/compose.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  const Tensor& weight = ctx.Input("Weight");
  const int64_t axis = ctx.Int("dim");
  SCULL_CHECK(weight.rank() >= 2, "Weight must have a rank of at least 2, but has shape {}", weight.shape());
  SCULL_CHECK(axis == 0 || axis == 1, "dim must be 0 or 1, but is {}", axis);
  CheckSameDType(ctx, "Weight", "U");
  CheckSameDType(ctx, "Weight", "V");
  Shape others = weight.shape();
  const int64_t rows = std::exchange(others[static_cast<int>(axis)], 1);
  const Shape given{ctx.Input("U").shape().Count(), ctx.Input("V").shape().Count()};
  SCULL_CHECK(Agree(given, {rows, others.Count()}),
              "U and V must have {} and {} elements, but have {} and {}", rows, others.Count(), given[0],
              given[1]);
  ctx.SetOutput("Out", weight.type());
}

void Lower(Builder& b) {
  constexpr int64_t kMostRounds = 1000;
  const int64_t rounds = b.Int("power_iters");
  SCULL_CHECK(rounds >= 0 && rounds <= kMostRounds, "power_iters must be from 0 to {}, but is {}",
              kMostRounds, rounds);
  const Value weight = b["Weight"];
  const Value matrix = Reshape(
      b.Int("dim") == 0 ? weight : Transpose(Reshape(weight, Axes{0, 0, -1}), {1, 0, 2}), Axes{0, -1});
  const auto times = [&](Value vector, bool transposes) {
    return Apply("matmul_v2", matrix, vector, {{"trans_x", transposes}});
  };
  const auto unit = [&](Value vector) {
    return vector / (Apply("sqrt", Sum(vector * vector, {0})) + b.Float("eps"));
  };
  Value u = Reshape(b["U"], Axes{-1});
  Value v = Reshape(b["V"], Axes{-1});
  for (int64_t round = 0; round < rounds; ++round) {
    v = unit(times(u, true));
    u = unit(times(v, false));
  }
  b.Set("Out", weight / Sum(u * times(v, false), {0}));
}

SCULL_REGISTER_OP(spectral_norm)
    .Doc(
        "Weight over its largest singular value, as a matrix whose rows are the axis `dim`. power_iters "
        "rounds of "
        "the power method estimate that, from the singular vectors U and V, which do not change.")
    .Input("Weight")
    .Input("U", kNoGradient)
    .Input("V", kNoGradient)
    .Output("Out")
    .Attr("dim", 0)
    .Attr("power_iters", 1)
    .Attr("eps", 1e-12F)
    .InferShape(Infer)
    .LowersTo(Lower)
    .InPir();

}  // namespace
}  // namespace scull::operators
