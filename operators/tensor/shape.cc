#include "framework/compose.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void InferSizes(ShapeContext& ctx) {
  const Shape& shape = ctx.Input("Input").shape();
  SCULL_CHECK(std::ranges::all_of(shape, [](int64_t size) { return size <= INT32_MAX; }),
              "the sizes {} do not fit into int32", shape);
  ctx.SetOutput("Out", {DType::kInt32, {shape.rank()}});
}

void DeclareMeasure(OpSchema& schema) {
  schema.Input("Input", kNoNeedBuffer | kNoGradient).Output("Out", kNoGradient).Is(kMovesOnly);
}

SCULL_REGISTER_OP(shape)
    .Doc("The sizes of Input, in int32.")
    .With(DeclareMeasure)
    .InferShape(InferSizes)
    .InPir();

SCULL_REGISTER_OP(size)
    .Doc("The number of elements of Input, in int64 and at rank 0.")
    .With(DeclareMeasure)
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", {DType::kInt64}); })
    .InPir("numel");

SCULL_REGISTER_OP(private_shape64).With(DeclareMeasure).InPir().LowersTo([](Builder& b) {
  b.Set("Out", Cast(ShapeOf(b["Input"]), DType::kInt64));
});

}  // namespace
}  // namespace scull::operators
