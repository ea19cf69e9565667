// An input that is huge or not finite may only touch the outputs of a convolution that read it.
#include <cmath>
#include <limits>
#include <set>

#include "tests/support/plans.h"
#include "tests/support/random_network.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

using Ints = std::vector<int>;
using Limits = std::numeric_limits<float>;

constexpr std::array kOutliers{1e4F, -1e6F, 1e20F, Limits::lowest(), Limits::infinity(), Limits::quiet_NaN()};

Tensor Reference(const Model& model, const Tensor& x, const std::string& out) {
  return RunOnce(model, {{"x", x}}, {.fetches = {out}, .reference_kernels = true}).at(out);
}

// Outputs that the outliers leave as they were must be accurate. The others are as large as an outlier,
// unless its weight happens to be small.
void ExpectConfined(const Model& model, const std::string& out, Tensor x, const Longs& places,
                    float outlier) {
  SCOPED_TRACE(outlier);
  const Tensor clean = Reference(model, x, out);
  for (const int64_t place : places) x.data<float>()[place] = outlier;
  const Tensor want = Reference(model, x, out);
  ForEachInstructionSet([&] {
    for (const int threads : {1, 2}) {
      const Tensor result = RunWithout({}, model, {{"x", x}}, {out}, threads, /*runs=*/1)[0];
      const float* got = result.data<float>();
      const float* wanted = want.data<float>();
      const float* before = clean.data<float>();
      int64_t wrong = 0;
      for (int64_t i = 0, size = want.size(); i < size; ++i) {
        const float tolerance = wanted[i] == before[i] ? 1e-4F : 1e-5F * std::abs(outlier);
        const bool is_right =
            std::isfinite(wanted[i]) ? std::abs(got[i] - wanted[i]) <= tolerance : !std::isfinite(got[i]);
        wrong += is_right ? 0 : 1;
      }
      EXPECT_EQ(wrong, 0);
    }
  });
}

TEST(Outliers, StayInTheirWindowsFromAnyPlaceInATile) {
  for (int place = 0; place < 36; ++place) {
    SCOPED_TRACE(place);
    Draw draw(place);
    Network net(draw, {1, 35, 17, 16});
    const std::string out = net.Conv("x", 48, 3);
    const int64_t index = (draw.Between(0, 34) * 17 + 11 + place / 6) * 16 + place % 6;
    ExpectConfined(net.Build(), out, net.DrawFeeds().at("x"), {index}, kOutliers[(place + place / 6) % 6]);
  }
}

TEST(Outliers, StayInLargeAndInDilatedWindows) {
  for (int seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    Network net(draw, {1, 16, 34, 36});
    const std::string out =
        seed < 6 ? net.Conv("x", 32, 7) : net.Conv("x", 48, 3, {{"dilations", Ints{3, 3}}});
    ExpectConfined(net.Build(), out, net.DrawFeeds().at("x"), {draw.Between(0, 16 * 34 * 36 - 1)},
                   kOutliers[seed % 6]);
  }
}

// With kept and with fresh weights, and a residual that the result overwrites.
TEST(Outliers, LeaveTheEpilogueRight) {
  Draw draw(0);
  for (const auto& [shape, outputs, outlier] :
       {std::tuple(Shape{2, 20, 25, 30}, 70, -1e6F),
        std::tuple(Shape{1, 140, 15, 15}, 128, Limits::quiet_NaN())}) {
    Network net(draw, shape);
    const std::string conv = net.BatchNorm(net.Conv("x", outputs, 3));
    const std::string out =
        net.Unary("leaky_relu", net.Binary("add", conv, net.Unary("abs", net.Conv("x", outputs, 1))));
    ExpectConfined(net.Build(), out, net.DrawFeeds().at("x"), {0, 1000, 7777, shape.Count() - 1}, outlier);
  }
}

TEST(Outliers, MayBeInEveryTile) {
  Draw draw(0);
  Network net(draw, {1, 32, 24, 24});
  const std::string out = net.Conv("x", 32, 3);
  Longs places;
  for (int tile = 0; tile < 36; ++tile) places.push_back(tile / 6 * 4 * 24 + tile % 6 * 4);
  ExpectConfined(net.Build(), out, net.DrawFeeds().at("x"), places, 1e6);
}

// Raw features may have any units, which the weights make up for.
TEST(Outliers, AreNoticedBesideAChannelOfLargeNumbers) {
  Draw draw(0);
  constexpr int64_t kPixels = int64_t{24} * 24;
  Tensor x = draw.Values({DType::kFloat32, {1, 32, 24, 24}});
  Tensor filter = draw.Values({DType::kFloat32, {32, 32, 3, 3}});
  for (int64_t i = 0; i < kPixels; ++i) x.data<float>()[i] *= 1e8;
  for (int64_t i = 0; i < filter.size(); ++i) filter.data<float>()[i] *= i / 9 % 32 == 0 ? 1e-9F : 0.05F;
  ProgramBuilder builder;
  const std::string out = builder.Call("conv2d",
                                       {{"Input", {builder.Feed("x", DType::kFloat32, x.shape())}},
                                        {"Filter", {builder.Parameter("w", filter)}}},
                                       {{"paddings", Ints{1, 1}}});
  ExpectConfined(builder.Build(), out, x, {kPixels + 222}, 1e6);
}

TEST(Outliers, StayInTheirGroups) {
  Draw draw(0);
  for (const auto& [groups, inputs, outputs, side] : std::vector<std::array<int, 4>>{
           {8, 4, 4, 3}, {2, 3, 2, 3}, {12, 1, 2, 2}, {6, 5, 1, 1}, {20, 1, 1, 3}}) {
    Network net(draw, {2, int64_t{groups} * inputs, 6, 7});
    const std::string out =
        net.BatchNorm(net.Conv("x", int64_t{groups} * outputs, side, {{"groups", groups}}));
    for (const float outlier : {Limits::infinity(), Limits::quiet_NaN()})
      ExpectConfined(net.Build(), out, net.DrawFeeds().at("x"), {17, 444}, outlier);
  }
}

// Only the plain product gives the plain product's bits.
TEST(Outliers, CostOnlyTheirOwnTiles) {
  Draw draw(0);
  Network net(draw, {1, 32, 25, 25});
  const Names out{net.Conv("x", 32, 3)};
  TensorMap feeds = net.DrawFeeds();
  feeds.at("x").data<float>()[5 * 25 + 5] = 1e6;
  ForEachInstructionSet([&] {
    const Tensor direct = RunWithout({"winograd"}, net.Build(), feeds, out)[0];
    const Tensor got = RunWithout({}, net.Build(), feeds, out)[0];
    std::set<int64_t> transformed;
    for (int64_t i = 0; i < got.size(); ++i) {
      if (got.data<float>()[i] != direct.data<float>()[i])
        transformed.insert(i / 25 % 25 / 4 * 7 + i % 25 / 4);
    }
    EXPECT_EQ(transformed.size(), 7 * 7 - 1);
    EXPECT_FALSE(transformed.contains(7 + 1));
  });
}

}  // namespace
}  // namespace scull::testing
