#include "executor/passes/passes.h"

namespace scull::internal {
namespace {

void PackConvolution(const Graph& graph, Node& node) {
  const Tensor* filter = graph.FloatWeights(node.Input("Filter"), 4);
  const int64_t groups = node.Int("groups");
  if (filter == nullptr || node.String("data_format") != "NHWC" || groups < 1 ||
      filter->shape()[0] % groups != 0)
    return;
  node.type = "private_conv2d";
  node.outputs = {{"Out", node.outputs.at("Output")}};
}

void PackProduct(Graph& graph, Node& node) {
  const Tensor* weights = graph.FloatWeights(node.Input("Y"), 2);
  if (weights == nullptr) return;
  Op linear{"private_linear", node.inputs, node.outputs};
  if (node.type == "mul") {
    if (node.Int("y_num_col_dims") != 1 || node.Int("x_num_col_dims") < 1) return;
    linear.attrs = {{"x_num_col_dims", node.Int("x_num_col_dims")}, {"@lod_from", "X"}};
  } else if (node.type == "matmul_v2") {
    if (node.Bool("trans_x")) return;
    linear.attrs = {{"@transposed", node.Bool("trans_y")}};
  } else {
    if (node.Bool("transpose_X") || node.Float("alpha") != 1) return;
    linear.attrs = {{"@transposed", node.Bool("transpose_Y")}, {"@lod_from", "X"}};
  }
  node = MakeNode(std::move(linear), node.origin);
}

}  // namespace

bool PackWeights(Graph& graph) {
  for (Node& node : graph.nodes()) {
    if (node.type == "conv2d" || node.type == "depthwise_conv2d") PackConvolution(graph, node);
    if (node.type == "mul" || node.type == "matmul" || node.type == "matmul_v2") PackProduct(graph, node);
  }
  return false;
}

bool AllowWinograd(Graph& graph) {
  for (Node& node : graph.nodes()) {
    if (node.type == "private_conv2d") node.attrs.insert_or_assign("@winograd", true);
  }
  return false;
}

}  // namespace scull::internal
