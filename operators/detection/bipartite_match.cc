#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  CheckRank(ctx, "DistMat", 2);
  const std::string& type = ctx.String("match_type");
  SCULL_CHECK(type == "bipartite" || type == "per_prediction",
              "match_type must be bipartite or per_prediction, but is '{}'", type);
  const Tensor& matrix = ctx.Input("DistMat");
  Shape shape{1, matrix.shape()[1]};
  if (!matrix.lod().empty())
    shape[0] = ctx.is_run_time() ? std::ssize(matrix.lod().back()) - 1 : kUnknownSize;
  ctx.SetOutput("ColToRowMatchIndices", {DType::kInt32, shape});
  ctx.SetOutput("ColToRowMatchDist", {matrix.dtype(), shape});
}

SCULL_REGISTER_OP(bipartite_match)
    .Doc(
        "In each sequence of DistMat, or in all of it, pairs rows with columns, the largest entry first. "
        "Entries "
        "below 1e-6 pair nothing. With per_prediction, a column that is left over takes its best row, if "
        "that "
        "entry reaches dist_threshold. Each column gives its row and that entry, or -1 and 0.")
    .Input("DistMat")
    .Output("ColToRowMatchIndices")
    .Output("ColToRowMatchDist")
    .Attr("match_type", "bipartite")
    .Attr("dist_threshold", 0.5F)
    .InferShape(Infer)
    .InPir();

}  // namespace
}  // namespace scull::operators
