// Reductions of Paddle 3 that sums and means define.
#include "framework/compose.h"
#include "scull/op_schema.h"

namespace scull::operators {
namespace {

void DeclareStatistic(OpSchema& schema) {
  schema.Input("X").Output("Out").Attr("axis", Axes()).Attr("keepdim", false);
}

// `correction` alone decides, as in Paddle.
void DeclareCorrected(OpSchema& schema) {
  schema.With(DeclareStatistic).Attr("correction", 1.0).InPir({.renamed = {{"unbiased", ""}}});
}

Value Variance(Builder& b, double correction) {
  const Value x = b["X"];
  const Value mean = Apply("reduce_mean", x, {{"dim", b.Ints("axis")}, {"keep_dim", true}});
  const Value squares = Sum(Apply("square", x - mean), b.Ints("axis"), b.Bool("keepdim"));
  const Value terms = Cast(Apply("size", x), x.dtype()) / Cast(Apply("size", squares), x.dtype());
  return squares / Apply("relu", terms - Scalar(b, correction, x.dtype()));
}

void LowerNansum(Builder& b) {
  Value x = b["X"];
  if (IsFloat(x.dtype())) x = Where(Apply("isnan_v2", x), FullLike(x, 0), x);
  const DType asked = DTypeFromCode(b.Int("dtype"));
  const DType usual = IsFloat(x.dtype()) ? x.dtype() : DType::kInt64;
  const DType dtype = asked == DType::kUnknown ? usual : asked;
  const Value sum = b.CallAlike("reduce_sum", {{"X", Cast(x, dtype)}}, {{"keep_dim", b.Bool("keepdim")}});
  b.Set("Out", Cast(sum, dtype));  // That of int32 has grown to int64.
}

SCULL_REGISTER_OP(private_variance).With(DeclareStatistic).InPir().LowersTo([](Builder& b) {
  b.Set("Out", Variance(b, 0));
});

SCULL_REGISTER_OP(private_var).With(DeclareCorrected).LowersTo([](Builder& b) {
  b.Set("Out", Variance(b, b.Float("correction")));
});

SCULL_REGISTER_OP(private_std).With(DeclareCorrected).LowersTo([](Builder& b) {
  b.Set("Out", Apply("sqrt", Variance(b, b.Float("correction"))));
});

SCULL_REGISTER_OP(private_nansum)
    .Input("X")
    .Output("Out")
    .Attr("dim", Axes())
    .OverriddenBy("@dim")
    .OverriddenBy("@dim[]", kList)
    .Attr("keepdim", false)
    .Attr("dtype", -1)
    .InPir({.renamed = {{"axis", "dim"}}})
    .LowersTo(LowerNansum);

}  // namespace
}  // namespace scull::operators
