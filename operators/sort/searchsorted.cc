#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  const Shape& sorted = ctx.Input("SortedSequence").shape();
  const Shape& values = ctx.Input("Values").shape();
  const int last = sorted.rank() - 1;
  SCULL_CHECK(last >= 0, "SortedSequence must have an axis to search along, but has rank 0");
  SCULL_CHECK(
      last == 0 || (values.rank() == sorted.rank() && Agree(values.Slice(0, last), sorted.Slice(0, last))),
      "SortedSequence {} must be a vector, or differ from Values {} in the last size only", sorted, values);
  const bool is_narrow = ctx.Bool("out_int32");
  SCULL_CHECK(!is_narrow || sorted.back() <= INT32_MAX, "places among {} elements do not fit into int32",
              sorted.back());
  ctx.SetOutput("Out", {is_narrow ? DType::kInt32 : DType::kInt64, values});
}

SCULL_REGISTER_OP(searchsorted)
    .Doc(
        "For each element of Values, how many in its row of SortedSequence are smaller, or with `right` not "
        "larger. A vector serves for all rows. The two may differ in dtype, and a NaN goes to the end.")
    .Input("SortedSequence", kNoGradient)
    .Input("Values", kNoGradient)
    .Output("Out", kNoGradient)
    .Attr("out_int32", false)
    .Attr("right", false)
    .InferShape(Infer)
    .InPir();

}  // namespace
}  // namespace scull::operators
