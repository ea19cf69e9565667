#include "framework/compose.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  CheckRank(ctx, "X", 2);
  CheckRank(ctx, "Weight", 3);
  const Tensor& x = ctx.Input("X");
  const Shape& weight = ctx.Input("Weight").shape();
  CheckType(ctx, "Weight", {x.dtype(), {kUnknownSize, x.shape()[1], kUnknownSize}});
  CheckType(ctx, "Y", {x.dtype(), {x.shape()[0], weight[2]}});
  if (ctx.OptionalInput("Bias") != nullptr) CheckType(ctx, "Bias", {x.dtype(), {1, weight[0]}});
  ctx.SetOutput("Out", {x.dtype(), {x.shape()[0], weight[0]}, x.lod()});
}

SCULL_REGISTER_OP(bilinear_tensor_product)
    .Doc("For each row x of X and y of Y, x · Weight[k] · y + Bias[0, k] in column k.")
    .Input("X")
    .Input("Y")
    .Input("Weight")
    .Input("Bias", kOptional)
    .Output("Out")
    .InferShape(Infer)
    .LowersTo([](Builder& b) {
      const Value out = Transpose(Sum(Apply("matmul_v2", b["X"], b["Weight"]) * b["Y"], {2}), {1, 0});
      b.Set("Out", b["Bias"] ? out + b["Bias"] : out);
    })
    .InPir("bilinear");

}  // namespace
}  // namespace scull::operators
