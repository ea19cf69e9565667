// A step of training must move the weights alike with and without the passes.
#include "executor/passes/pass.h"
#include "scull/transforms.h"
#include "tests/support/plans.h"
#include "tests/support/random_network.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

using Ints = std::vector<int>;

// The gradients of a network's weights, in a plan for training.
class Step {
 public:
  // Every `frozen`th parameter stays as it is.
  Step(Network& net, const std::string& last, Draw& draw, bool uses_batch_statistics, int frozen = INT32_MAX)
      : feeds_(net.DrawFeeds()) {
    const std::string loss = net.Unary("mean", net.Binary("mul", last, net.Weights(net.ShapeOf(last))));
    model_ = net.Build();
    Names statistics;
    for (Op& op : model_.program.blocks[0].ops) {
      if (op.type != "batch_norm") continue;
      op.attrs.insert_or_assign("is_test", !uses_batch_statistics);
      for (const char* slot : {"Mean", "Variance"}) statistics.push_back(op.inputs.at(slot)[0]);
    }
    Names weights{"x"};
    for (const auto& [name, value] : model_.parameters) {
      if (std::ranges::count(statistics, name) == 0 && draw.Between(1, frozen) != 1) weights.push_back(name);
    }
    model_.program = AppendBackward(model_.program, {loss}, weights);
    feeds_[loss + "@GRAD"] = Tensor::From<float>({1}, net.ShapeOf(loss));
    fetches_ = {loss};
    for (const std::string& name : weights) fetches_.push_back(name + "@GRAD");
    states_.assign(weights.begin() + 1, weights.end());
  }

  Names Steps() const {
    Names types;
    const auto plan = Plan({});
    for (const internal::Step& step : plan->steps) {
      if (step.runs_kernel()) types.push_back(step.type());
    }
    return types;
  }

  std::vector<Tensor> Run(const Names& skipped, int threads) const {
    std::vector<Tensor> states;
    for (const std::string& name : states_) states.push_back(model_.parameters.at(name));
    internal::Runner runner(Plan(skipped), {.threads = threads}, states);
    std::vector<Tensor> feeds;
    for (const std::string& name : runner.plan().feed_names) feeds.push_back(feeds_.at(name));
    std::vector<Tensor> results;
    runner.Run(feeds, results);
    return results;
  }

  void ExpectPassesChangeNothing(double tolerance) const {
    const std::vector<Tensor> want = Run({"all"}, 1);
    const std::vector<Tensor> got = Run({}, 1);
    const std::vector<Tensor> shared = Run({}, 3);
    for (size_t i = 0; i < fetches_.size(); ++i) {
      // A batch_norm leaves only rounding of some gradients, such as that of a bias in front of it.
      const std::span values(want[i].data<float>(), want[i].size());
      if (std::ranges::any_of(values, [](float value) { return std::abs(value) > 1e-4; })) {
        EXPECT_TRUE(Matches(got[i], want[i], tolerance)) << fetches_[i];
      }
      EXPECT_TRUE(Matches(shared[i], got[i])) << fetches_[i];
    }
  }

 private:
  std::shared_ptr<const internal::CompiledPlan> Plan(const Names& skipped) const {
    const auto verify = [](std::string_view /*pass*/, const internal::Graph& graph) { Verify(graph); };
    return internal::Compile(model_, {.fetches = fetches_},
                             {.states = states_, .skipped_passes = skipped, .on_pass = verify});
  }

  TensorMap feeds_;
  Model model_;
  Names fetches_;
  Names states_;
};

TEST(TunedSteps, OfRandomNetworks) {
  for (int seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    Network net(draw,
                {draw.Between(2, 3), draw.OneOf({1, 3, 8, 18}), draw.Between(3, 12), draw.Between(3, 12)});
    std::string last = net.Conv("x", draw.OneOf({4, 16, 22}), 3);
    for (int layers = draw.Between(1, 8); layers > 0; --layers) last = net.RandomLayer(last);
    Step(net, last, draw, /*uses_batch_statistics=*/false, draw.OneOf({2, 1000}))
        .ExpectPassesChangeNothing(1e-3);
  }
}

TEST(TunedSteps, FuseANormWithItsActivation) {
  for (const char* activation : {"relu", "relu6", "hard_swish", "swish", "silu", "gelu"}) {
    for (const bool uses_batch_statistics : {false, true}) {
      SCOPED_TRACE(activation);
      Draw draw(1);
      Network net(draw, {3, 5, 9, 14});
      const std::string features = net.Unary(activation, net.BatchNorm(net.Conv("x", 21, 1)));
      const Step step(net, net.Conv(features, 4, 3, {{"strides", Ints{2, 2}}}), draw, uses_batch_statistics);
      EXPECT_THAT(step.Steps(),
                  ::testing::IsSupersetOf({"private_activated_norm", "private_activated_norm_grad"}));
      // The input, the result and its factor, and the gradients of those.
      EXPECT_LE(std::ranges::count(step.Steps(), "transpose2"), 6);
      ForEachInstructionSet([&] { step.ExpectPassesChangeNothing(1e-4); });
    }
  }
}

TEST(TunedSteps, TakeWinogradsMethodBothWays) {
  for (int seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    Network net(draw, {draw.Between(2, 3), draw.OneOf({48, 70}), draw.Between(19, 24), draw.Between(19, 24)});
    const AttributeMap window{{"paddings", Ints{draw.Between(0, 3), 1, 1, draw.Between(0, 2)}},
                              {"dilations", Ints{draw.Between(1, 2), 1}}};
    const Step step(net, net.Conv("x", draw.OneOf({64, 80, 75}), 3, window), draw, false);
    EXPECT_THAT(step.Steps(), ::testing::IsSupersetOf({"private_tiled_conv2d", "private_tiled_conv2d_grad"}));
    ForEachInstructionSet([&] { step.ExpectPassesChangeNothing(1e-4); });
  }
}

TEST(TunedSteps, RunFrozenLayersAsInInference) {
  Draw draw(0);
  Network net(draw, {2, 8, 6, 6});
  const std::string features = net.Unary("relu", net.BatchNorm(net.Conv("x", 8, 3)));
  const std::string loss = net.Unary("mean", net.Conv(features, 4, 1));
  Model model = net.Build();
  model.program = AppendBackward(model.program, {loss}, {"w5"});
  Names types;
  const auto plan = internal::Compile(model, {.fetches = {loss, "w5@GRAD"}}, {.states = {"w5"}});
  for (const internal::Step& step : plan->steps) types.push_back(step.type());
  EXPECT_THAT(types, ::testing::Contains("private_conv2d"));
  EXPECT_THAT(types, ::testing::Not(::testing::Contains("batch_norm")));
}

}  // namespace
}  // namespace scull::testing
