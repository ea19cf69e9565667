#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void InferCast(ShapeContext& ctx) {
  TensorType result = ctx.Input("X").type();
  result.dtype = ReadDType(ctx, "out_dtype");
  ctx.SetOutput("Out", std::move(result));
}

void MakeCastGrad(GradContext& ctx) {
  const auto is_float = [&](const char* name) {
    return IsFloat(DTypeFromCode(std::get<int64_t>(ctx.Attr(name).elements()[0])));
  };
  if (!is_float("in_dtype") || !is_float("out_dtype")) return;
  ctx.Append("cast", {{"X", ctx.OutputGrad("Out")}}, {{"Out", ctx.InputGrad("X")}},
             {{"in_dtype", ctx.Attr("out_dtype")}, {"out_dtype", ctx.Attr("in_dtype")}});
}

SCULL_REGISTER_OP(cast)
    .Doc(
        "X in the dtype whose code is out_dtype. Floats lose their fractions on the way to integers, and "
        "integers wrap around. Only the gradient reads in_dtype, X's code; it passes between floats alone.")
    .Input("X")
    .Output("Out")
    .RequiredAttr("in_dtype", AttrType::kInt)
    .RequiredAttr("out_dtype", AttrType::kInt)
    .InferShape(InferCast)
    .GradMaker(MakeCastGrad)
    .Is(kPointwise)
    .InPir({.renamed = {{"dtype", "out_dtype"}}});

}  // namespace
}  // namespace scull::operators
