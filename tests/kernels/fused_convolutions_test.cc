// The convolutions of a plan with all its passes, against the reference kernels.
#include "tests/support/plans.h"
#include "tests/support/random_network.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

using Ints = std::vector<int>;

struct Layer {
  Shape input;
  int64_t outputs;
  int side;
  AttributeMap attrs{};
};

void ExpectMatchesReference(Network& net, const std::string& out) {
  const Model model = net.Build();
  const TensorMap feeds = net.DrawFeeds();
  const Tensor want = RunOnce(model, feeds, {.fetches = {out}, .reference_kernels = true}).at(out);
  ForEachInstructionSet([&] {
    for (const int threads : {1, 2})
      EXPECT_TRUE(Matches(RunWithout({}, model, feeds, {out}, threads)[0], want, 2e-5));
  });
}

void ExpectMatchesReference(const Layer& layer, Draw& draw) {
  Network net(draw, layer.input);
  std::string out = net.Conv("x", layer.outputs, layer.side, layer.attrs);
  if (draw.Flip()) out = net.BatchNorm(out);
  if (draw.Between(0, 2) == 0) out = net.Binary("add", out, net.Weights(net.ShapeOf(out)));
  // This residual dies, so the result takes its place.
  if (draw.Flip())
    out = net.Binary("add", out, net.Unary("abs", net.Conv("x", layer.outputs, layer.side, layer.attrs)));
  out = net.Unary(draw.OneOf({"assign", "relu", "relu6", "hard_swish", "leaky_relu", "swish"}), out);
  ExpectMatchesReference(net, out);
}

TEST(FusedConvolutions, MatchTheReferenceForAnyWindow) {
  for (int seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    const int groups = draw.OneOf({1, draw.Between(2, 6), draw.Between(1, 40)});
    const bool is_depthwise = groups > 6 || draw.Between(0, 4) == 0;
    const auto width = [&] {
      return is_depthwise ? groups : groups * draw.Between(1, 70 / groups / groups + 2);
    };
    const int side = draw.OneOf({1, 2, 3, 3, 5, 7, 9});
    const int dilation = draw.OneOf({1, 1, 1, 2});
    const auto extent = [&] { return (side - 1) * dilation + draw.Between(1, 18); };
    const auto padding = [&] { return draw.Between(0, side); };
    ExpectMatchesReference({{draw.Between(1, 2), width(), extent(), extent()},
                            width(),
                            side,
                            {{"groups", groups},
                             {"strides", Ints{draw.Between(1, 3), draw.OneOf({1, 1, 2, 2, 3})}},
                             {"dilations", Ints{dilation, dilation}},
                             {"paddings", Ints{padding(), padding(), padding(), padding()}}}},
                           draw);
  }
}

// Winograd's method with kept and with fresh weights, in several blocks, and products that are cut by depth.
TEST(FusedConvolutions, MatchTheReferenceAtSize) {
  Draw draw(0);
  for (const Layer& layer : std::vector<Layer>{{{1, 20, 45, 38}, 70, 3},
                                               {{3, 16, 13, 30}, 24, 3, {{"paddings", Ints{0, 2}}}},
                                               {{1, 140, 15, 15}, 128, 3},
                                               {{1, 130, 33, 32}, 140, 3},
                                               {{1, 500, 7, 7}, 130, 1},
                                               {{1, 3, 60, 61}, 8, 3, {{"strides", Ints{2, 2}}}}}) {
    SCOPED_TRACE(ToString(layer.input));
    ExpectMatchesReference(layer, draw);
  }
}

TEST(FusedConvolutions, MatchTheReferenceInDilatedAndLargeTiles) {
  Draw draw(0);
  const auto dilated = [](int down, int across) { return AttributeMap{{"dilations", Ints{down, across}}}; };
  for (const Layer& layer : std::vector<Layer>{{{2, 32, 27, 31}, 40, 3, dilated(2, 3)},
                                               {{1, 20, 70, 66}, 24, 5},
                                               {{2, 35, 30, 27}, 70, 5, dilated(2, 1)},
                                               {{1, 9, 40, 37}, 17, 7, {{"paddings", Ints{0, 8, 2, 1}}}},
                                               {{1, 16, 23, 25}, 20, 9},
                                               {{1, 24, 39, 39}, 32, 4}}) {
    SCOPED_TRACE(ToString(layer.input));
    ExpectMatchesReference(layer, draw);
  }
}

// Those that some processors pair, and those with one output channel.
TEST(FusedConvolutions, MatchTheReferenceWithManyChannelsOrOne) {
  Draw draw(0);
  for (const Layer& layer : std::vector<Layer>{{{1, 300, 7, 7}, 200, 1},
                                               {{1, 100, 3, 3}, 195, 2},
                                               {{1, 97, 11, 10}, 192, 3, {{"strides", Ints{2, 2}}}},
                                               {{1, 200, 6, 6}, 400, 1, {{"groups", 2}}},
                                               {{2, 70, 20, 21}, 1, 1},
                                               {{1, 33, 9, 30}, 1, 2}}) {
    SCOPED_TRACE(ToString(layer.input));
    ExpectMatchesReference(layer, draw);
  }
}

// Two lines at a time, with a window of each size that has a loop of its own.
TEST(FusedConvolutions, MatchTheReferenceDepthwise) {
  Draw draw(0);
  for (const int side : {3, 5, 7, 9}) {
    for (const int padding : {0, side / 2, side}) {
      SCOPED_TRACE(Format("side {}, padding {}", side, padding));
      const AttributeMap attrs{{"groups", 21}, {"paddings", Ints{padding, padding}}};
      ExpectMatchesReference({{2, 21, side + 4, 19}, 21, side, attrs}, draw);
    }
  }
}

TEST(FusedConvolutions, MatchTheReferenceTransposed) {
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    Network net(draw, {draw.Between(1, 2), draw.Between(1, 30), draw.Between(1, 9), draw.Between(1, 30)});
    const Ints window{draw.Between(1, 3), draw.Between(1, 4)};
    const int64_t outputs = draw.Between(16, 40);
    const auto enlarge = [&] { return net.ConvTranspose("x", outputs, window, {{"strides", window}}); };
    std::string out = net.BatchNorm(enlarge());
    if (draw.Flip()) out = net.Binary("add", out, net.Unary("abs", enlarge()));
    out = net.Unary(draw.OneOf({"relu", "hard_swish", "sigmoid"}), out);
    EXPECT_THAT(StepsOf(net.Build(), {out}), ::testing::Contains("private_conv2d_transpose"));
    ExpectMatchesReference(net, out);
  }
}

TEST(FusedConvolutions, UseFourierTransformsUnlessThoseAreSkipped) {
  Draw draw(0);
  for (const int side : {5, 9}) {
    Network net(draw, {1, 32, 36, 36});
    const Names out{net.Conv("x", 32, side)};
    const TensorMap feeds = net.DrawFeeds();
    const Tensor direct = RunWithout({"fourier"}, net.Build(), feeds, out)[0];
    const Tensor transformed = RunWithout({}, net.Build(), feeds, out)[0];
    EXPECT_FALSE(Matches(transformed, direct));
    EXPECT_TRUE(Matches(transformed, direct, 1e-6));
  }
}

TEST(FusedConvolutions, UseWinogradUnlessThatIsSkipped) {
  Draw draw(0);
  Network net(draw, {1, 32, 24, 24});
  const Names out{net.Conv("x", 32, 3)};
  const TensorMap feeds = net.DrawFeeds();
  const Tensor direct = RunWithout({"winograd"}, net.Build(), feeds, out)[0];
  const Tensor transformed = RunWithout({}, net.Build(), feeds, out)[0];
  EXPECT_FALSE(Matches(transformed, direct));
  EXPECT_TRUE(Matches(transformed, direct, 4e-6));
}

}  // namespace
}  // namespace scull::testing
