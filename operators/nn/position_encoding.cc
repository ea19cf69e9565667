#include "scull/op_schema.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  // Before a run, a LoD need not have been declared.
  const bool is_ragged = x.rank() == 2 && (x.lod().levels() == 1 || !ctx.is_run_time());
  SCULL_CHECK(is_ragged || (x.rank() == 3 && x.lod().levels() == 0),
              "X must be [batch, steps, width], or [rows, width] with one level of LoD, but is {}", x.type());
  SCULL_CHECK(x.shape().back() == kUnknownSize || x.shape().back() % 2 == 0,
              "X's width must be even, but is {}", x.shape().back());
  ctx.SetOutput("Out", x.type());
}

SCULL_REGISTER_OP(add_position_encoding)
    .Doc(
        "alpha * X + beta * an encoding of each row's position in its sequence. The first half of the "
        "encoding "
        "has the sines and the second the cosines of the position times frequencies that fall geometrically "
        "from 1 to 1 / 10000. X is [batch, steps, width], or [rows, width] with a LoD.")
    .Input("X")
    .Output("Out")
    .Attr("alpha", 1.0F)
    .Attr("beta", 1.0F)
    .InferShape(Infer)
    .GradMaker([](GradContext& ctx) { ctx.AddGrad("X", ctx.Grad("Out") * ctx.Float("alpha")); })
    .InPir();

}  // namespace
}  // namespace scull::operators
