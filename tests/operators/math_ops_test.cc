// What Paddle cannot be asked about, as it ignores the attribute, hangs, or gives another answer.
#include <cmath>

#include "tests/support/op_cases.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

template <typename T>
Tensor Row(const std::vector<T>& values) {
  return Tensor::From(values, {std::ssize(values)});
}

Tensor Compute(const OpCase& op_case) {
  const Trial trial = MakeTrial(op_case);
  return RunOnce(trial.model, trial.feeds).at("out");
}

Tensor OnFloats(const char* type, const Floats& x, AttributeMap attrs) {
  return Compute({type, {{"X", {Row(x)}}}, std::move(attrs)});
}

Tensor OnLongs(const char* type, const Longs& x, const Longs& y) {
  return Compute({type, {{"X", {Row(x)}}, {"Y", {Row(y)}}}});
}

TEST(MathOps, HeedTheAttributesOfOldActivations) {
  EXPECT_TRUE(Matches(OnFloats("relu6", {-1, 3, 5}, {{"threshold", 4.0F}}), Row<float>({0, 3, 4})));
  EXPECT_TRUE(
      Matches(OnFloats("hard_swish", {-2, 2, 5}, {{"threshold", 4.0F}, {"scale", 2.0F}, {"offset", 1.0F}}),
              Row<float>({0, 3, 10}), 1e-6));
  EXPECT_TRUE(Matches(OnFloats("swish", {1}, {{"beta", 2.0F}}), Row<float>({0.880797F}), 1e-6));
}

TEST(MathOps, DivideAndRaiseAnyIntegers) {
  EXPECT_TRUE(Matches(OnLongs("elementwise_mod", {INT64_MIN, -7}, {-1, 2}), Row<int64_t>({0, 1})));
  EXPECT_TRUE(
      Matches(OnLongs("elementwise_floordiv", {INT64_MIN, -7}, {-1, 2}), Row<int64_t>({INT64_MIN, -4})));
  EXPECT_TRUE(Matches(OnLongs("elementwise_pow", {3, 2, -1}, {39, -1, -3}),
                      Row<int64_t>({4052555153018976267, 0, -1})));
  EXPECT_ERROR(OnLongs("elementwise_mod", {1, 1}, {1, 0}), "element 1 of Y is 0");
  EXPECT_ERROR(OnLongs("elementwise_floordiv", {1, 1}, {1, 0}), "element 1 of Y is 0");
}

TEST(MathOps, ReduceSpecialValues) {
  const AttributeMap kept{{"keep_dim", true}};
  EXPECT_TRUE(Matches(OnFloats("reduce_max", {1, NAN, 3}, kept), Row<float>({NAN})));
  EXPECT_TRUE(Matches(OnFloats("reduce_min", {1, NAN, 3}, kept), Row<float>({NAN})));
  EXPECT_TRUE(Matches(OnFloats("reduce_prod", {}, kept), Row<float>({1})));
  EXPECT_TRUE(Matches(OnFloats("reduce_all", {}, kept), Row<bool>({true})));
  EXPECT_TRUE(Matches(OnFloats("reduce_any", {}, kept), Row<bool>({false})));
  EXPECT_TRUE(
      Matches(OnFloats("logsumexp", {-INFINITY, -INFINITY}, {{"keepdim", true}}), Row<float>({-INFINITY})));
}

// Wider than a strip of lanes, and longer than a chunk of rows.
TEST(MathOps, FindExtremesInLargeTensors) {
  constexpr int64_t kSide = 600;
  Floats x(kSide * kSide, -1);
  Floats largest(kSide);
  Longs rows(kSide);
  for (int64_t column = 0; column < kSide; ++column) {
    rows[column] = column * 7 % kSide;
    largest[column] = x[rows[column] * kSide + column] = static_cast<float>(column);
  }
  const Tensor matrix = Tensor::From(x, {kSide, kSide});
  EXPECT_TRUE(Matches(Compute({"reduce_max", {{"X", {matrix}}}}), Row(largest)));
  EXPECT_TRUE(Matches(Compute({"arg_max", {{"X", {matrix}}}, {{"axis", 0}}}), Row(rows)));
}

TEST(MathOps, PreluCountsItsSlopes) {
  const Tensor x = Tensor::From(Floats(6), {2, 3});
  EXPECT_ERROR(Compute({"prelu", {{"X", {x}}, {"Alpha", {Row<float>({1, 2})}}}, {{"mode", "channel"}}}),
               "Alpha must have 3 elements");
}

}  // namespace
}  // namespace scull::testing
