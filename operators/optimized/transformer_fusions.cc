// What Paddle Inference's passes make of the layers of a transformer.
#include "operators/named_activation.h"
#include "scull/op_schema.h"

namespace scull::operators {
namespace {

void LowerAttention(Builder& b) {
  SCULL_CHECK(b.Int("head_number") >= 1, "head_number must be positive, but is {}", b.Int("head_number"));
  const Value projected =
      Apply("matmul_v2", b["Input"], Reshape(b["W"], {0, -1})) + Reshape(b["Bias"], Axes{-1});
  const Value heads = Transpose(Reshape(projected, {0, 0, 3 * b.Int("head_number"), -1}), {0, 2, 1, 3});
  const std::vector<Value> qkv =
      b.CallFor({"Out", "Out", "Out"}, "split", {{"X", heads}}, {{"axis", 1}, {"num", 3}});
  const Value scores = Apply("matmul_v2", qkv[0] * b.Float("alpha"), qkv[1], {{"trans_y", true}});
  const Value mixed = Apply("matmul_v2", Apply("softmax", PlusOptional(scores, b["BiasQK"])), qkv[2]);
  b.Set("Out", Reshape(Transpose(mixed, {0, 2, 1, 3}), {0, 0, -1}));
}

void LowerEmbeddings(Builder& b) {
  const std::vector<Value> ids = b.Inputs("Ids");
  std::vector<Value> rows = b.Inputs("Embs");
  SCULL_CHECK(ids.size() == rows.size(), "Ids has {} tensors, but Embs has {}", ids.size(), rows.size());
  for (size_t i = 0; i < ids.size(); ++i)
    rows[i] = b.Call("lookup_table_v2", {{"W", rows[i]}, {"Ids", Reshape(ids[i], {0, 0})}});
  b.Become("layer_norm", {{"X", b.Call("sum", {{"X", rows}})}}, {{"begin_norm_axis", 2}});
}

void LowerNormalizedFc(Builder& b) {
  const Value fc = b.CallAlike("fc", {{"Input", b["X"]}, {"Bias", b["Bias0"]}},
                               {{"in_num_col_dims", b.Int("x_num_col_dims")}});
  b.Become("layer_norm", {{"X", fc + b["Y"]}, {"Bias", b["Bias1"]}});
}

SCULL_REGISTER_OP(multihead_matmul)
    .Doc(
        "Self-attention with head_number heads over Input, which is [batch, steps, width]. W [width, 3, D] "
        "and "
        "Bias [3, D] give the queries, keys and values. The scores are multiplied by alpha, and BiasQK is "
        "added.")
    .Input("Input")
    .Input("W")
    .Input("Bias")
    .Input("BiasQK", kOptional)
    .Output("Out")
    .Attr("alpha", 1.0F)
    .Attr("head_number", 1)
    .FixedAttr("transpose_Q", false)
    .FixedAttr("transpose_K", true)
    .FixedAttr("transpose_V", false)
    .LowersTo(LowerAttention)
    .InPir({.renamed = {{"transpose_q", "transpose_Q"},
                        {"transpose_k", "transpose_K"},
                        {"transpose_v", "transpose_V"}}});

SCULL_REGISTER_OP(skip_layernorm)
    .Doc("The layer_norm of X + Y.")
    .Input("X")
    .Input("Y")
    .Input("Scale")
    .Input("Bias")
    .Output("Out")
    .Attr("epsilon", 1e-5F)
    .Attr("begin_norm_axis", 2)
    .LowersTo([](Builder& b) { b.Become("layer_norm", {{"X", b["X"] + b["Y"]}}); })
    .InPir();

SCULL_REGISTER_OP(fused_embedding_eltwise_layernorm)
    .Doc(
        "Looks each of Ids up in its table in Embs, and gives the layer_norm of the sum over its last axis. "
        "Ids "
        "are [batch, steps] or [batch, steps, 1].")
    .Input("Embs", kList)
    .Input("Ids", kList | kNoGradient)
    .Input("Bias")
    .Input("Scale")
    .Output("Out")
    .Attr("epsilon", 1e-5F)
    .LowersTo(LowerEmbeddings)
    .InPir({.operands = {"Ids", "Embs", "Bias", "Scale"}});

SCULL_REGISTER_OP(fused_fc_elementwise_layernorm)
    .Doc("The layer_norm, with Scale and Bias1, of Y plus the fc of X, W and Bias0.")
    .Input("X")
    .Input("W")
    .Input("Y")
    .Input("Bias0", kOptional)
    .Input("Scale", kOptional)
    .Input("Bias1", kOptional)
    .Output("Out")
    .Output("Mean", kOptional | kNoGradient)
    .Output("Variance", kOptional | kNoGradient)
    .Attr("x_num_col_dims", 1)
    .Attr("activation_type", "")
    .Attr("epsilon", 1e-5F)
    .Attr("begin_norm_axis", 1)
    .LowersTo(LowerNormalizedFc)
    .InPir();

}  // namespace
}  // namespace scull::operators
