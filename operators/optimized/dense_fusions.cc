// Paddle Inference's passes join products and elementwise ops into these. Ours join the parts again.
#include "operators/named_activation.h"
#include "operators/optimized/onednn_epilogue.h"

namespace scull::operators {
namespace {

void LowerFc(Builder& b) {
  constexpr int64_t kPadding = 4;
  const Value weights =
      b.Bool("padding_weights") ? Slice(Slice(b["W"], 0, 0, -kPadding), 1, 0, -kPadding) : b["W"];
  const Value product = Apply("mul", b["Input"], weights, {{"x_num_col_dims", b.Int("in_num_col_dims")}});
  const Value out =
      FinishAsOneDnn(b, Activate(b.String("activation_type"), PlusOptional(product, b["Bias"])));
  b.Set("Out", b.Ints("fused_reshape2_shape").empty() ? out : Reshape(out, b.Ints("fused_reshape2_shape")));
}

void LowerRepeatedFc(Builder& b) {
  const std::vector<Value> weights = b.Inputs("W");
  const std::vector<Value> biases = b.Inputs("Bias");
  SCULL_CHECK(weights.size() == biases.size(), "W has {} tensors, but Bias has {}", weights.size(),
              biases.size());
  std::vector<Value> layers;
  Value x = b["X"];
  for (size_t i = 0; i < weights.size(); ++i)
    x = layers.emplace_back(Apply("relu", Apply("mul", x, weights[i]) + biases[i]));
  b.Set("ReluOut", layers);
  b.Set("Out", x);
}

void LowerSquaredProducts(Builder& b) {
  const Value x = Apply("square", b["X"]);
  const Value y = Apply("square", b["Y"]);
  const Value xy = Apply("square", Apply("matmul_v2", b["X"], b["Y"]));
  b.Set("SquaredX", x);
  b.Set("SquaredY", y);
  b.Set("SquaredXY", xy);
  b.Set("Out", (xy - Apply("matmul_v2", x, y)) * b.Float("scalar"));
}

void LowerFunctors(Builder& b) {
  const auto functors = b.Attr("functor_list").elements();
  SCULL_CHECK(functors.size() == 2, "functor_list must have 2 entries, but has {}", functors.size());
  const auto& outer = std::get<std::string>(functors[0]);
  const auto& inner = std::get<std::string>(functors[1]);
  const auto unary = [&](const std::string& name, Value x) {
    return name == "scale" ? x * b.Float("scale") : Activate(name, x);
  };
  const auto binary = [&](const std::string& name, Value y) {
    SCULL_CHECK(name == "elementwise_add" || name == "elementwise_mul",
                "functor_list must have elementwise_add or elementwise_mul, but is {}",
                b.Attr("functor_list"));
    return b.CallAlike(name, {{"Y", y}});
  };
  const bool ends_binary = outer.starts_with("elementwise_");
  const Value intermediate = ends_binary ? unary(inner, b["Y"]) : binary(inner, b["Y"]);
  b.Set("IntermediateOut", intermediate);
  b.Set("Out", ends_binary ? binary(outer, intermediate) : unary(outer, intermediate));
}

void LowerFlattenedConcat(Builder& b) {
  std::vector<Value> parts = b.Inputs("X");
  for (Value& part : parts)
    part = Apply("flatten2", Transpose(part, b.Ints("trans_axis")), {{"axis", b.Int("flatten_axis")}});
  b.Set("Out", Concat(parts, b.Int("concat_axis")));
}

SCULL_REGISTER_OP(fc)
    .Doc(
        "The activation of Input times W plus Bias. As in mul, the first in_num_col_dims axes of Input are "
        "the rows. With padding_weights, the last four rows and columns of W are left out. The activation "
        "and the factor of fused_conv2d follow, and a reshape2 if it has a shape.")
    .Input("Input")
    .Input("W")
    .Input("Bias", kOptional)
    .Output("Out")
    .Attr("in_num_col_dims", 1)
    .Attr("activation_type", "")
    .Attr("padding_weights", false)
    .With(DeclareOneDnnEpilogue)
    .Attr("fused_reshape2_shape", std::vector<int32_t>())
    .IgnoredAttrs({"support_int8", "Scale_in", "Scale_weights", "Scale_out"})
    .LowersTo(LowerFc)
    .InPir();

SCULL_REGISTER_OP(fused_gemm_epilogue)
    .Doc("The activation of matmul_v2 plus Bias. Nothing may read ReserveSpace.")
    .Input("X")
    .Input("Y")
    .Input("Bias")
    .Output("Out")
    .Output("ReserveSpace", kOptional)
    .Attr("trans_x", false)
    .Attr("trans_y", false)
    .Attr("activation", "none")
    .LowersTo([](Builder& b) {
      b.Set("Out", Activate(b.String("activation"), b.CallAlike("matmul_v2") + b["Bias"]));
    })
    .InPir();

SCULL_REGISTER_OP(fusion_repeated_fc_relu)
    .Doc("Passes X through an fc with relu for each W and Bias. ReluOut has the results on the way.")
    .Input("X")
    .Input("W", kList)
    .Input("Bias", kList)
    .Output("Out")
    .Output("ReluOut", kOptional | kList)
    .LowersTo(LowerRepeatedFc)
    .InPir({.results = {"ReluOut", "Out"}});

SCULL_REGISTER_OP(fusion_squared_mat_sub)
    .Doc("scalar * ((X Y)² - X² Y²), where the products are those of matrices, and the squares of elements.")
    .Input("X")
    .Input("Y")
    .Output("Out")
    .Output("SquaredX", kOptional)
    .Output("SquaredY", kOptional)
    .Output("SquaredXY", kOptional)
    .Attr("scalar", 1.0F)
    .LowersTo(LowerSquaredProducts)
    .InPir({.results = {"SquaredX", "SquaredY", "SquaredXY", "Out"}});

SCULL_REGISTER_OP(fused_elemwise_activation)
    .Doc(
        "f(X, g(Y)) if functor_list is [f, g], or g(f(X, Y)) if it is [g, f]. f is elementwise_add or "
        "elementwise_mul, and g an activation or scale. IntermediateOut is the inner result.")
    .Input("X")
    .Input("Y")
    .Output("Out")
    .Output("IntermediateOut", kOptional)
    .Attr("functor_list", std::vector<std::string>{"relu", "elementwise_add"})
    .Attr("axis", -1)
    .Attr("scale", 0.0F)
    .Attr("save_intermediate_out", false)
    .LowersTo(LowerFunctors)
    .InPir();

SCULL_REGISTER_OP(fused_elemwise_add_activation).SameAs("fused_elemwise_activation").InPir();

SCULL_REGISTER_OP(fusion_transpose_flatten_concat)
    .Doc(
        "Transposes each X by trans_axis, flattens it to a matrix at flatten_axis, and joins them on "
        "concat_axis.")
    .Input("X", kList)
    .Output("Out")
    .RequiredAttr("trans_axis", AttrType::kInts)
    .RequiredAttr("flatten_axis", AttrType::kInt)
    .RequiredAttr("concat_axis", AttrType::kInt)
    .LowersTo(LowerFlattenedConcat)
    .InPir();

}  // namespace
}  // namespace scull::operators
