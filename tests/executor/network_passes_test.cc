// What each pass for image and dense networks does, and that none changes a result.
#include "tests/support/plans.h"
#include "tests/support/random_network.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

using Ints = std::vector<int>;

class NetworkPasses : public ::testing::Test {
 protected:
  Names Steps(const Names& fetches, const Names& skipped = {}) {
    const TensorMap feeds = net_.DrawFeeds();
    const TensorMap want = RunOnce(net_.Build(), feeds, {.fetches = fetches, .reference_kernels = true});
    const std::vector<Tensor> got = RunWithout(skipped, net_.Build(), feeds, fetches);
    for (size_t i = 0; i < fetches.size(); ++i) EXPECT_TRUE(Matches(got[i], want.at(fetches[i]), 1e-5));
    return StepsOf(net_.Build(), fetches, skipped);
  }

  Draw draw_{0};
  Network net_{draw_, {2, 8, 6, 6}};
};

TEST_F(NetworkPasses, FoldConstants) {
  const std::string sum = net_.Binary("add", "x", net_.Unary("tanh", net_.Weights({6})));
  EXPECT_EQ(Steps({sum}), Names{"elementwise_add"});
  EXPECT_EQ(Steps({sum}, {"fold_constants"}), (Names{"tanh", "elementwise_add"}));
}

TEST_F(NetworkPasses, FoldNothingRandomOrHuge) {
  const std::string random = net_.Unary("dropout", net_.Weights({6}));
  const std::string huge = net_.Unary("expand_v2", net_.Weights({1}), {{"shape", Ints{1 << 20}}});
  EXPECT_EQ(StepsOf(net_.Build(), {random, huge}), (Names{"dropout", "expand_v2"}));
}

TEST_F(NetworkPasses, FoldNoChainThatKeepsDoubling) {
  ProgramBuilder builder;
  std::string doubled = builder.Parameter("one", Tensor::From<float>({1}, {1}));
  for (int step = 0; step < 36; ++step) doubled = builder.Call("concat", {{"X", {doubled, doubled}}});
  // The first 23 results take 64 MiB together.
  EXPECT_EQ(StepsOf(builder.Build(), {doubled}), Names(13, "concat"));
}

TEST_F(NetworkPasses, IgnoreAnyAxisBetweenEqualShapes) {
  const std::string features = net_.Conv("x", 8, 1);
  Model model = net_.Build();
  model.program.blocks[0].vars["sum"] = {};
  model.program.blocks[0].ops.push_back(
      {"elementwise_add", {{"X", {features}}, {"Y", {features}}}, {{"Out", {"sum"}}}, {{"axis", INT64_MAX}}});
  const TensorMap feeds = net_.DrawFeeds();
  EXPECT_TRUE(Matches(RunOnce(model, feeds, {.fetches = {"sum"}}).at("sum"),
                      RunOnce(model, feeds, {.fetches = {"sum"}, .reference_kernels = true}).at("sum"),
                      1e-5));
}

TEST_F(NetworkPasses, DropCopies) {
  const AttributeMap upscaled{{"is_test", true}, {"dropout_implementation", "upscale_in_train"}};
  const std::string copy = net_.Unary("scale", net_.Unary("dropout", net_.Unary("tanh", "x"), upscaled));
  EXPECT_EQ(Steps({copy}), Names{"tanh"});
  EXPECT_EQ(Steps({copy}, {"drop_copies"}).size(), 3);
  EXPECT_EQ(Steps({net_.Unary("dropout", "x", {{"is_test", true}})}), Names{"scale"});
}

TEST_F(NetworkPasses, FuseActivations) {
  const std::string gate = net_.Unary("sigmoid", "x");
  const std::string swish = net_.Binary("mul", gate, "x");
  EXPECT_EQ(Steps({swish}), Names{"swish"});
  EXPECT_EQ(Steps({swish, gate}), (Names{"sigmoid", "elementwise_mul"}));
  EXPECT_EQ(Steps({net_.Binary("mul", "x", net_.Unary("hard_sigmoid", "x"))}), Names{"hard_swish"});
  EXPECT_EQ(Steps({net_.Binary("add", "x", net_.Binary("mul", "x", net_.Unary("tanh", "x")))}),
            (Names{"tanh", "scale", "elementwise_mul"}));
}

TEST_F(NetworkPasses, FuseALearnedScaleBehindAHardSwish) {
  const std::string activated = net_.Unary("hard_swish", net_.Conv("x", 4, 1));
  const std::string scaled = net_.Binary("mul", net_.Weights({1}), activated);
  EXPECT_EQ(Steps({net_.Binary("add", scaled, net_.Weights({1}))}),
            (Names{"transpose2", "private_conv2d", "transpose2"}));
}

TEST_F(NetworkPasses, KeepChannelsLastBetweenTwoTransposes) {
  const std::string pooled =
      net_.Unary("pool2d", net_.Conv("x", 4, 3), {{"pooling_type", "max"}, {"ksize", Ints{2, 2}}});
  const std::string out = net_.Conv(net_.Shuffle(pooled, 2), 5, 1);
  EXPECT_EQ(Steps({out}), (Names{"transpose2", "private_conv2d", "pool2d", "private_shuffle",
                                 "private_conv2d", "transpose2"}));
  EXPECT_EQ(Steps({out}, {"channels_last"}), (Names{"conv2d", "pool2d", "transpose2", "conv2d"}));
  EXPECT_EQ(Steps({net_.Unary("transpose2", out, {{"axis", Ints{0, 2, 3, 1}}})}).back(), "private_conv2d");
}

TEST_F(NetworkPasses, KeepChannelsLastThroughSlices) {
  const std::string image = net_.Conv("x", 8, 1);
  Model model = net_.Build();
  model.program.blocks[0].ops.push_back(
      {"slice",
       {{"Input", {image}}},
       {{"Out", {"cut"}}},
       {{"axes", Ints{1, -1}}, {"starts", Ints{2, 1}}, {"ends", Ints{5, 3}}}});
  const TensorMap feeds = net_.DrawFeeds();
  EXPECT_EQ(StepsOf(model, {"cut"}), (Names{"transpose2", "private_conv2d", "slice", "transpose2"}));
  EXPECT_TRUE(
      Matches(RunWithout({}, model, feeds, {"cut"})[0], RunWithout({"all"}, model, feeds, {"cut"})[0], 1e-5));
}

TEST_F(NetworkPasses, PackWeightsAndLetGoOfTheOriginals) {
  const std::string out = net_.RandomHead(net_.Conv("x", 4, 3));
  const auto holds_matrices = [&](const Names& skipped) {
    return std::ranges::count_if(
        internal::Compile(net_.Build(), {.fetches = {out}}, {.skipped_passes = skipped})->values,
        [](const Tensor& value) { return value.rank() > 1 && value.bytes() != nullptr; });
  };
  EXPECT_THAT(Steps({out}), ::testing::Contains("private_linear"));
  EXPECT_EQ(holds_matrices({}), 0);
  EXPECT_EQ(holds_matrices({"pack_weights"}), 2);
}

TEST_F(NetworkPasses, ShuffleRightlyWhenTheReshapesMixThePixels) {
  const std::string grouped = net_.Unary("reshape2", net_.Conv("x", 4, 1), {{"shape", Ints{-1, 2, 3, 4, 3}}});
  const std::string swapped = net_.Unary("transpose2", grouped, {{"axis", Ints{0, 2, 1, 3, 4}}});
  EXPECT_EQ(Steps({net_.Unary("reshape2", swapped, {{"shape", Ints{-1, 6, 4, 3}}})})[2], "private_shuffle");
}

TEST_F(NetworkPasses, FuseEpilogues) {
  const std::string normalized = net_.BatchNorm(net_.Conv("x", 8, 3));
  const std::string out = net_.Unary("relu", net_.Binary("add", "x", normalized));
  EXPECT_EQ(Steps({out}), (Names{"transpose2", "private_conv2d", "transpose2"}));
  EXPECT_EQ(Steps({out}, {"fuse_epilogues"}).size(), 6);
  EXPECT_EQ(Steps({out}, {"pack_weights"}),
            (Names{"transpose2", "private_tiled_conv2d", "private_affine", "transpose2"}));
  EXPECT_EQ(Steps({out, normalized}),
            (Names{"transpose2", "private_conv2d", "transpose2", "elementwise_add", "relu", "transpose2"}));
}

TEST_F(NetworkPasses, NameTheUsersOpWhenAFusedOneFails) {
  const std::string out = net_.Unary("relu", net_.Conv(net_.Unary("tanh", "x"), 8, 3));
  const Tensor wrong = Tensor::Zeros({DType::kFloat32, {1, 5, 6, 6}});
  EXPECT_ERROR(RunOnce(net_.Build(), {{"x", wrong}}, {.fetches = {out}}),
               "op 1 (conv2d): Input must have 8 channels");
}

TEST(RandomNetworks, GiveTheSameResultsWithAnyPasses) {
  for (int seed = 0; seed < 250; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    Network net(draw,
                {draw.Between(1, 2), draw.OneOf({1, 3, 8, 18}), draw.Between(1, 12), draw.Between(1, 12)});
    std::string last = net.Conv("x", draw.OneOf({4, 16, 22}), 3);
    for (int layers = draw.Between(1, 12); layers > 0; --layers) last = net.RandomLayer(last);
    Names fetches{draw.Flip() ? net.RandomHead(last) : last};
    if (draw.Flip()) fetches.push_back(net.values()[draw.Between(0, std::ssize(net.values()) - 1)]);
    Names skipped;
    for (const std::string_view pass : internal::ListPasses()) {
      if (seed % 2 == 1 && draw.Between(0, 3) == 0) skipped.emplace_back(pass);
    }
    const Model model = net.Build();
    const TensorMap feeds = net.DrawFeeds();
    const TensorMap want = RunOnce(model, feeds, {.fetches = fetches, .reference_kernels = true});
    ForEachInstructionSet([&] {
      const std::vector<Tensor> got = RunWithout(skipped, model, feeds, fetches, draw.OneOf({1, 3}));
      for (size_t i = 0; i < fetches.size(); ++i) EXPECT_TRUE(Matches(got[i], want.at(fetches[i]), 1e-4));
    });
  }
}

}  // namespace
}  // namespace scull::testing
