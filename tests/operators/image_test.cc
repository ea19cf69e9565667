// The corners of the image ops that the drawn cases keep clear of, and their errors.
#include <cmath>
#include <limits>

#include "tests/support/op_cases.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

Tensor Row(const Floats& pixels) { return Tensor::From(pixels, {1, 1, 1, std::ssize(pixels)}); }
Tensor Zeros(const Shape& shape) { return Tensor::Zeros({DType::kFloat32, shape}); }

TensorMap Compute(const OpCase& op_case) {
  const Trial trial = MakeTrial(op_case);
  return RunOnce(trial.model, trial.feeds);
}

OpCase Pool(const Tensor& x, AttributeMap attrs) {
  attrs.insert({{"pooling_type", "max"}, {"ksize", std::vector{1, 2}}});
  return {"pool2d", {{"X", {x}}}, attrs};
}

OpCase Conv(const Tensor& input, const Tensor& filter, const AttributeMap& attrs = {}) {
  return {"conv2d", {{"Input", {input}}, {"Filter", {filter}}}, attrs};
}

OpCase BatchNorm(const Tensor& x, const AttributeMap& attrs = {}) {
  return {"batch_norm",
          {{"X", {x}},
           {"Mean", {Tensor::From<float>({10}, {1})}},
           {"Variance", {Tensor::From<float>({16}, {1})}}},
          attrs};
}

TEST(ImageOps, GiveKnownAnswersInCorners) {
  const AttributeMap past_the_end{
      {"strides", std::vector{1, 2}}, {"paddings", std::vector{0, 1}}, {"ceil_mode", true}};
  for (const auto& [op_case, want] : std::vector<std::pair<OpCase, Tensor>>{
           {Pool(Row({3}), {{"strides", std::vector{1, 2}}}), Row({3})},
           {Pool(Row({1, 5, 2}), past_the_end), Row({1, 5, std::numeric_limits<float>::lowest()})},
           {Pool(Row({1, NAN, 2, 3}), {}), Row({NAN, 2, 3})},
           {Pool(Row({1, 2, 3, 9, 4}), {{"adaptive", true}}), Row({3, 9})},
           {Conv(Row({1, 2}), Row({1, 10, 100}), {{"strides", std::vector{1, 2}}}), Row({21})},
           {Conv(Row({1, 2, 3, 4}), Row({1, 10}), {{"paddings", std::vector{0, -1}}}), Row({32})},
           {Conv(Zeros({1, 0, 1, 3}), Zeros({1, 0, 1, 2})), Row({0, 0})},
           {BatchNorm(Row({7})), Row({7})},
           {BatchNorm(Row({7}), {{"is_test", true}, {"epsilon", 0.0F}, {"data_layout", "AnyLayout"}}),
            Row({-0.75})},
           {BatchNorm(Row({1, 5}), {{"is_test", true}, {"trainable_statistics", true}, {"epsilon", 0.0F}}),
            Row({-1, 1})},
       }) {
    EXPECT_TRUE(Matches(Compute(op_case).at("out"), want)) << ToString(op_case);
  }
}

TEST(ImageOps, BatchNormFollowsMomentumTensor) {
  OpCase norm = BatchNorm(Row({1, 5}));
  norm.inputs["MomentumTensor"] = {Tensor::From<float>({0.25}, {1})};
  const TensorMap outputs = Compute(norm);
  EXPECT_TRUE(Matches(outputs.at("MeanOut"), Tensor::From<float>({4.75}, {1})));
  EXPECT_TRUE(Matches(outputs.at("VarianceOut"), Tensor::From<float>({7}, {1})));
}

TEST(ImageOps, SayWhatIsWrong) {
  const Tensor image = Zeros({1, 4, 5, 5});
  const Tensor filter = Zeros({6, 4, 3, 3});
  for (const auto& [op_case, fragment] : std::vector<std::pair<OpCase, std::string>>{
           {Conv(Zeros({4, 5, 5}), filter), "Input must have rank 4, but has shape"},
           {Conv(image, Zeros({6, 4})), "Filter must have rank 4"},
           {Conv(image, Tensor::Zeros({DType::kFloat64, {6, 4, 3, 3}})), "must have one dtype"},
           {Conv(image, filter, {{"groups", 2}}),
            "Input must have 8 channels (groups 2 times Filter's 4), but has 4"},
           {Conv(image, Zeros({6, 1, 3, 3}), {{"groups", 4}}),
            "6 output channels do not divide into 4 groups"},
           {Conv(image, filter, {{"groups", 0}}), "groups must be from 1 to 2^30, but is 0"},
           {Conv(image, filter, {{"strides", std::vector{1, 0}}}), "strides must be from 1"},
           {Conv(image, filter, {{"dilations", std::vector{1}}}), "dilations must have 2 entries, but has 1"},
           {Conv(image, filter, {{"dilations", std::vector{1, 3}}}),
            "window's width is 7, but the padded image's is only 5"},
           {Conv(image, Zeros({6, 4, 0, 3})), "a window's side must be from 1"},
           {Conv(image, filter, {{"paddings", std::vector{1, 1, 1}}}), "paddings must have 2 or 4 entries"},
           {Conv(image, filter, {{"paddings", Longs{INT64_MAX, 0}}}), "paddings must be from"},
           {Conv(image, filter, {{"padding_algorithm", "FULL"}}), "EXPLICIT, SAME or VALID, but is 'FULL'"},
           {Conv(image, filter, {{"data_format", "CHWN"}}), "data_format must be NCHW, NHWC or AnyLayout"},
           {Conv(image, filter, {{"fuse_activation", "relu"}}), "attribute fuse_activation is"},
           {Pool(image, {{"pooling_type", "min"}}), "max or avg, but is 'min'"},
           {Pool(image, {{"ksize", std::vector{-1, -1}}}), "ksize must be from 1"},
           {Pool(image, {{"ksize", std::vector{6, 1}}}), "window's height is 6"},
           {BatchNorm(Zeros({3})), "X must have a rank from 2 to 5"},
           {BatchNorm(image), "Mean must be float32 [4], but is float32 [1]"},
           {BatchNorm(Row({1}), {{"epsilon", -1.0F}}), "epsilon must be at least 0"},
           {BatchNorm(Row({1}), {{"fuse_with_relu", true}}), "attribute fuse_with_relu is"},
       }) {
    EXPECT_ERROR(Compute(op_case), fragment);
  }
}

}  // namespace
}  // namespace scull::testing
