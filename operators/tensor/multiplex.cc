#include "framework/compose.h"
#include "operators/tensor/indexing.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  const Tensor& first = *ctx.Inputs("X")[0];
  for (const Tensor* x : ctx.Inputs("X")) {
    SCULL_CHECK(x->dtype() == first.dtype() && Agree(x->shape(), first.shape()),
                "all of X must have one dtype and shape, but there are {} and {}", first.type(), x->type());
  }
  const int64_t rows = ReadIndexList(ctx, "Ids").Count();
  SCULL_CHECK(first.rank() > 0 && (first.shape()[0] == kUnknownSize || rows <= first.shape()[0]),
              "X {} must have a row for each of the {} entries of Ids", first.shape(), rows);
  ctx.SetOutput("Out", {first.dtype(), WithAxisReplaced(first.shape(), 0, {rows})});
}

SCULL_REGISTER_OP(multiplex)
    .Doc("Row i of Out is row i of that tensor in X which entry i of Ids names.")
    .Input("X", kList)
    .Input("Ids", kNoGradient)
    .Output("Out")
    .InferShape(Infer)
    .Is(kMovesOnly)
    .InPir()
    .GradMaker([](GradContext& ctx) {
      const Value grad = ctx.Grad("Out");
      const Value ids = Reshape(ctx["Ids"], Axes{-1});
      for (size_t i = 0; i < ctx.Inputs("X").size(); ++i) {
        const Value is_chosen =
            Cast(Apply("equal", ids, FullLike(ids, static_cast<double>(i))), DType::kInt32);
        ctx.AddGrad("X",
                    ctx.Call("multiplex", {{"X", {FullLike(grad, 0), grad}},
                                           {"Ids", Reshape(is_chosen, ShapeOf(ctx["Ids"]))}}),
                    i);
      }
    });

}  // namespace
}  // namespace scull::operators
