#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  const auto terms = ctx.Inputs("X");
  for (size_t i = 1; i < terms.size(); ++i) {
    SCULL_CHECK(terms[i]->dtype() == terms[0]->dtype() && Agree(terms[i]->shape(), terms[0]->shape()),
                "the inputs must have one dtype and shape, but X[0] is {} and X[{}] is {}", terms[0]->type(),
                i, terms[i]->type());
  }
  InferLikeX(ctx);
}

void MakeGrad(GradContext& ctx) {
  for (const std::string& grad : ctx.InputGrad("X")) {
    if (grad != kNoVariable) ctx.Append("scale", {{"X", ctx.OutputGrad("Out")}}, {{"Out", {grad}}});
  }
}

SCULL_REGISTER_OP(sum)
    .Doc("Adds tensors of one shape, from first to last. Out shares the first one's LoD.")
    .Input("X", kList)
    .Output("Out")
    .InferShape(Infer)
    .GradMaker(MakeGrad)
    .Is(kPointwise)
    .InPir("add_n");

}  // namespace
}  // namespace scull::operators
