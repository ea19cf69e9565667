#include "operators/tensor/moves.h"

namespace scull::operators {
namespace {

TensorType Triangle(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  SCULL_CHECK(x.rank() >= 2, "X must have rank 2 or more, but has shape {}", x.shape());
  return x.type();
}

void DeclareDiagonal(OpSchema& schema) { schema.Attr("diagonal", 0).Attr("lower", false); }

SCULL_REGISTER_OP(tril_triu)
    .Doc(
        "X's matrices with zeros above a diagonal if `lower`, or else below it. `diagonal` counts upwards "
        "from the main one.")
    .With(DeclareMove<Triangle>)
    .With(DeclareDiagonal)
    .GradMaker(MakeGradFromSchema)
    .InPir({.name = "tril", .implied = {{"lower", true}}})
    .InPir({.name = "triu", .implied = {{"lower", false}}});
SCULL_REGISTER_OP(tril_triu_grad)
    .Doc("The gradient of tril_triu.")
    .Input("Out@GRAD")
    .Output("X@GRAD")
    .With(DeclareDiagonal)
    .LowersTo([](Builder& b) { b.Become("tril_triu", {{"X", b["Out@GRAD"]}}); });

}  // namespace
}  // namespace scull::operators
