// Convolutions and products with constant float32 weights become ops that keep those only in packed form.
#include "executor/passes/pass.h"

namespace scull::internal {
namespace {

void PackConvolution(Rewriter& op) {
  const Tensor* filter = FloatWeights(op["Filter"], 4);
  const int64_t groups = op.Int("groups");
  if (filter != nullptr && op.String("data_format") == "NHWC" && groups >= 1 &&
      filter->shape()[0] % groups == 0)
    op.Become("private_conv2d");
}

void PackProduct(Rewriter& op) {
  if (FloatWeights(op["Y"], 2) == nullptr) return;
  if (op.Is("mul")) {
    if (op.Int("y_num_col_dims") == 1 && op.Int("x_num_col_dims") >= 1)
      op.Become("private_linear", {}, {{"@lod_from", "X"}});
  } else if (op.Is("matmul_v2")) {
    if (!op.Bool("trans_x")) op.Become("private_linear", {}, {{"@transposed", op.Bool("trans_y")}});
  } else if (!op.Bool("transpose_X") && op.Float("alpha") == 1) {
    op.Become("private_linear", {}, {{"@transposed", op.Bool("transpose_Y")}, {"@lod_from", "X"}});
  }
}

void PackWeights(Rewriter& op) {
  if (op.Is("conv2d") || op.Is("depthwise_conv2d")) PackConvolution(op);
  if (op.Is("mul") || op.Is("matmul") || op.Is("matmul_v2")) PackProduct(op);
}

const PassRegistration kPass = Pass{.name = "pack_weights", .stage = Stage::kPack, .rule = PackWeights};

}  // namespace
}  // namespace scull::internal
