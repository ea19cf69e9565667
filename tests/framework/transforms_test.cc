#include "scull/transforms.h"

#include "scull/program_builder.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

using Names = std::vector<std::string>;

Tensor Pair(float a, float b) { return Tensor::From<float>({a, b}, {2}); }

// y = 3 x + w, z = relu(other)
Model TwoBranches() {
  ProgramBuilder builder;
  const auto tripled =
      builder.Call("scale", {{"X", {builder.Feed("x", DType::kFloat32, {2})}}}, {{"scale", 3}}, "tripled");
  builder.Fetch(builder.Call("elementwise_add",
                             {{"X", {tripled}}, {"Y", {builder.Parameter("w", Pair(10, 20))}}}, {}, "y"));
  builder.Fetch(builder.Call("relu", {{"X", {builder.Feed("other", DType::kFloat32, {2})}}}, {}, "z"));
  return builder.Build();
}

TEST(InTestMode, MakesDropoutKeepAllElements) {
  ProgramBuilder builder;
  builder.Fetch(builder.Call("dropout", {{"X", {builder.Feed("x", DType::kFloat32, {2})}}},
                             {{"dropout_prob", 0.5F}}, "y"));
  Model model = builder.Build();
  model.program = InTestMode(model.program);
  EXPECT_EQ(Session(Plan(model)).Run({{"x", Pair(2, 6)}}).at("y").ToVector<float>(),
            std::vector<float>({1, 3}));
}

TEST(ProgramBuilder, RefusesANegativeSizeThatIsNotTheUnknownOne) {
  EXPECT_ERROR(ProgramBuilder().Feed("x", DType::kFloat32, {kUnknownSize, -5}), "-5");
}

TEST(Prune, KeepsOnlyWhatTheFetchesNeed) {
  const Program pruned = Prune(TwoBranches().program, {"tripled"});
  EXPECT_EQ(pruned.feeds, Names{"x"});
  EXPECT_EQ(pruned.blocks[0].ops.size(), 1);
  EXPECT_THAT(pruned.blocks[0].vars, ::testing::ElementsAre(::testing::Key("tripled"), ::testing::Key("x")));
  EXPECT_ERROR(Prune(TwoBranches().program, {"nothing"}), "no variable 'nothing'");
  EXPECT_ERROR(Prune(TwoBranches().program, {"triple"}), "it has tripled");
}

TEST(AppendBackward, ReachesFeedsParametersAndIntermediates) {
  Model model = TwoBranches();
  model.program = AppendBackward(model.program, {"y"}, {"x", "w", "tripled", "other", "y"});
  EXPECT_EQ(model.program.feeds, (Names{"x", "other", "y@GRAD"}));
  const TensorMap results =
      RunOnce(model, {{"x", Pair(1, 2)}, {"other", Pair(1, 1)}, {"y@GRAD", Pair(5, 7)}});
  EXPECT_TRUE(Matches(results.at("y"), Pair(13, 26)));
  EXPECT_TRUE(Matches(results.at("x@GRAD"), Pair(15, 21)));
  for (const char* name : {"w@GRAD", "tripled@GRAD", "y@GRAD"})
    EXPECT_TRUE(Matches(results.at(name), Pair(5, 7))) << name;
  EXPECT_TRUE(Matches(results.at("other@GRAD"), Pair(0, 0)));
}

TEST(AppendBackward, SumsOverTargets) {
  Model model = TwoBranches();
  model.program = AppendBackward(model.program, {"y", "tripled"}, {"x"});
  const TensorMap feeds{{"x", Pair(1, 2)}, {"y@GRAD", Pair(1, 2)}, {"tripled@GRAD", Pair(10, 20)}};
  EXPECT_TRUE(Matches(RunOnce(model, feeds, {.fetches = {"x@GRAD"}}).at("x@GRAD"), Pair(33, 66)));
}

TEST(AppendBackward, FollowsVariablesThatAreAssignedAgain) {
  Model model;
  model.program.feeds = {"x"};
  model.program.fetches = {"y"};
  model.program.blocks[0].vars["x"] = {{DType::kFloat32, {2}}};
  model.program.blocks[0].ops = {{"scale", {{"X", {"x"}}}, {{"Out", {"x"}}}, {{"scale", 2}}},
                                 {"relu", {{"X", {"x"}}}, {{"Out", {"y"}}}},
                                 {"scale", {{"X", {"y"}}}, {{"Out", {"y"}}}, {{"scale", -3}}}};
  model.program = AppendBackward(model.program, {"y"}, {"x"});
  const TensorMap results = RunOnce(model, {{"x", Pair(1, -1)}, {"y@GRAD", Pair(1, 1)}});
  EXPECT_TRUE(Matches(results.at("y"), Pair(-6, 0)));
  EXPECT_TRUE(Matches(results.at("x@GRAD"), Pair(-6, 0)));
}

TEST(AppendBackward, KeepsTheNameOfAFetchedFeedThatIsAssigned) {
  Model model;
  model.program.feeds = model.program.fetches = {"x"};
  model.program.blocks[0].vars["x"] = {{DType::kFloat32, {2}}};
  model.program.blocks[0].ops = {{"relu", {{"X", {"x"}}}, {{"Out", {"x"}}}}};
  model.program = AppendBackward(model.program, {"x"}, {"x"});
  const TensorMap results = RunOnce(model, {{"x", Pair(3, -1)}, {"x@GRAD", Pair(5, 5)}});
  EXPECT_TRUE(Matches(results.at("x"), Pair(3, 0)));
  EXPECT_TRUE(Matches(results.at("x@GRAD"), Pair(5, 0)));
}

TEST(AppendBackward, RefusesASeedOfAnotherShape) {
  Model model = TwoBranches();
  model.program = AppendBackward(model.program, {"tripled"}, {"x"});
  const TensorMap feeds{{"x", Pair(1, 2)}, {"tripled@GRAD", Tensor::From<float>({1, 2, 3}, {3})}};
  EXPECT_ERROR(RunOnce(model, feeds, {.fetches = {"x@GRAD"}}), "'tripled@GRAD', float32 [3]");
}

TEST(AppendBackward, GivesEachGradientTheLodOfItsVariable) {
  ProgramBuilder builder;
  const Names terms{builder.Feed("flat", DType::kFloat32, {1}),
                    builder.Feed("ragged", DType::kFloat32, {2}, 1)};
  Model model = builder.Build();
  // The declared sizes do not fit together either, which a run forgives.
  model.program.blocks[0].ops = {{"sum", {{"X", terms}}, {{"Out", {"y"}}}}};
  model.program = AppendBackward(model.program, {"y"}, terms);
  const Lod lod{{0, 1, 2}};
  const TensorMap results =
      RunOnce(model, {{"flat", Pair(0, 0)}, {"ragged", Pair(0, 0).WithLod(lod)}, {"y@GRAD", Pair(1, 2)}});
  EXPECT_TRUE(Matches(results.at("flat@GRAD"), Pair(1, 2)));
  EXPECT_TRUE(Matches(results.at("ragged@GRAD"), Pair(1, 2).WithLod(lod)));
}

TEST(AppendBackward, StopsAtIndicesAndMasks) {
  ProgramBuilder builder;
  builder.Append({"argsort",
                  {{"X", {builder.Feed("x", DType::kFloat32, {2})}}},
                  {{"Out", {"sorted"}}, {"Indices", {"order"}}}});
  builder.Fetch(builder.Call("sequence_mask", {{"X", {"order"}}}, {{"maxlen", 1}, {"out_dtype", 5}}, "y"));
  const Model model{AppendBackward(builder.Build().program, {"y"}, {"x"})};
  EXPECT_TRUE(Matches(RunOnce(model, {{"x", Pair(2, 1)}}).at("x@GRAD"), Pair(0, 0)));
}

TEST(AppendBackward, GivesTheSeedItsTargetsLod) {
  ProgramBuilder builder;
  builder.Fetch(
      builder.Call("scale", {{"X", {builder.Feed("x", DType::kFloat32, {-1}, 1)}}}, {{"scale", 2}}, "y"));
  const Model model{AppendBackward(builder.Build().program, {"y"}, {"x"})};
  const Lod lod{{0, 1, 2}};
  EXPECT_TRUE(Matches(RunOnce(model, {{"x", Pair(0, 0).WithLod(lod)}, {"y@GRAD", Pair(1, 2)}}).at("x@GRAD"),
                      Pair(2, 4).WithLod(lod)));
}

}  // namespace
}  // namespace scull::testing
