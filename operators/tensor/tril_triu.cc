#include "framework/compose.h"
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

void ListTriangle(Builder& b, const char* rows, const char* columns, bool is_lower) {
  const Value ones = b.Call("fill_constant", Builder::Arguments(),
                            {{"shape", std::vector{b.Int(rows), b.Int(columns)}},
                             {"dtype", static_cast<int>(DType::kBool)},
                             {"value", 1}});
  const Value triangle = b.Call("tril_triu", ones, {{"diagonal", b.Attr("offset")}, {"lower", is_lower}});
  b.Set("out", Cast(Transpose(b.Call("where_index", triangle), {1, 0}), DTypeFromCode(b.Int("dtype"))));
}

void DeclareCoordinates(OpSchema& schema) {
  schema.Output("out", kNoGradient).Attr("offset", 0).Attr("dtype", static_cast<int>(DType::kInt64)).InPir();
}

SCULL_REGISTER_OP(tril_indices)
    .Doc(
        "The coordinates of a matrix's elements on and below the diagonal `offset`, which counts upwards. "
        "The result's first row holds their rows, and its second their columns.")
    .Attr("rows", 0)
    .Attr("cols", 0)
    .With(DeclareCoordinates)
    .LowersTo([](Builder& b) { ListTriangle(b, "rows", "cols", true); });

SCULL_REGISTER_OP(triu_indices)
    .Doc("As tril_indices, for the elements on and above the diagonal.")
    .Attr("row", 0)
    .Attr("col", 0)
    .With(DeclareCoordinates)
    .LowersTo([](Builder& b) { ListTriangle(b, "row", "col", false); });

}  // namespace
}  // namespace scull::operators
