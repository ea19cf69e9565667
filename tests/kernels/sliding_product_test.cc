// sequence_conv at the sizes where it takes Winograd's method, against the same plan without that.
#include <cmath>

#include "scull/program_builder.h"
#include "tests/support/draw.h"
#include "tests/support/plans.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

constexpr int64_t kRows = 700;
constexpr int64_t kInputs = 250;
constexpr int64_t kOutputs = 270;

class SlidingProduct : public ::testing::Test {
 protected:
  void Build(int taps, int start, bool is_padding_trained = false) {
    ProgramBuilder builder;
    const auto weights = [&](const std::string& name, const Shape& shape) {
      return builder.Parameter(name, draw_.Values({DType::kFloat32, shape}));
    };
    const int64_t padding_rows = std::max(0, -start) + std::max(0, start + taps - 1);
    builder.Call("sequence_conv",
                 {{"X", {builder.Feed("x", DType::kFloat32, {-1, kInputs}, 1)}},
                  {"Filter", {weights("filter", {taps * kInputs, kOutputs})}},
                  {"PaddingData", {weights("padding", {padding_rows, kInputs})}}},
                 {{"contextLength", taps}, {"contextStart", start}, {"paddingTrainable", is_padding_trained}},
                 "out");
    builder.Call("elementwise_add", {{"X", {"out"}}, {"Y", {weights("bias", {kOutputs})}}}, {}, "biased");
    builder.Call("relu", {{"X", {"biased"}}}, {}, "rectified");
    model_ = builder.Build();
  }

  Tensor Run(const Names& skipped, const std::string& fetch = "out", int threads = 1) const {
    return RunWithout(skipped, model_, {{"x", x_}}, {fetch}, threads, 1)[0];
  }

  Draw draw_{0};
  Model model_;
  Tensor x_ = draw_.Values({DType::kFloat32, {kRows, kInputs}, {{0, 1, 1, 3, 6, 301, 480, kRows}}});
};

TEST_F(SlidingProduct, MatchesThePlainProductForAnyWindow) {
  for (int taps = 2; taps <= 8; ++taps) {
    SCOPED_TRACE(taps);
    Build(taps, draw_.Between(-taps, 1), draw_.Flip());
    const std::string fetch = draw_.OneOf({"out", "rectified"});
    const Tensor plain = Run({"winograd"}, fetch);
    ForEachInstructionSet([&] {
      const Tensor fast = Run({}, fetch);
      EXPECT_FALSE(Matches(fast, plain));
      EXPECT_TRUE(Matches(fast, plain, 2e-6));
    });
    EXPECT_TRUE(Matches(Run({}, fetch, 3), Run({}, fetch)));
  }
}

TEST_F(SlidingProduct, KeepsAnOutlierWithinItsWindows) {
  Build(5, -2);
  const Floats calm = Run({}).ToVector<float>();
  for (const int64_t row : {100, 401}) x_.data<float>()[row * kInputs + 7] = 1e9;
  const Floats disturbed = Run({}).ToVector<float>();
  for (int64_t row = 0; row < kRows; ++row) {
    const auto first = row * kOutputs;
    const bool is_same = std::equal(&calm[first], &calm[first] + kOutputs, &disturbed[first]);
    EXPECT_EQ(is_same, std::abs(row - 100) > 2 && std::abs(row - 401) > 2) << row;
  }
}

TEST_F(SlidingProduct, IsAsAccurateWithChannelsOfAnyScale) {
  Build(3, -1);
  float* filter = model_.parameters.at("filter").data<float>();
  for (int64_t i = 0; i < x_.size(); ++i)
    x_.data<float>()[i] *= std::exp2f(static_cast<float>(i % kInputs % 40));
  for (int64_t i = 0; i < 3 * kInputs * kOutputs; ++i)
    filter[i] /= std::exp2f(static_cast<float>(i / kOutputs % kInputs % 40));
  EXPECT_TRUE(Matches(Run({}), Run({"winograd"}), 2e-6));
}

TEST_F(SlidingProduct, LeavesAnInfinityToThePlainProduct) {
  Build(3, -1);
  x_.data<float>()[500 * kInputs] = INFINITY;
  for (const char* fetch : {"out", "rectified"})
    EXPECT_TRUE(Matches(Run({}, fetch), Run({"winograd"}, fetch)));
}

}  // namespace
}  // namespace scull::testing
