// The trainer through C++. The command's tests compare it with Paddle, and try checkpoints and bad input.
#include "scull/trainer.h"

#include "executor/compiled_plan.h"
#include "scull/evaluate.h"
#include "tests/support/tensors.h"
#include "tests/support/text_model.h"
#include "training/data_set.h"
#include "training/program_edits.h"
#include "training/training_program.h"

namespace scull::testing {
namespace {

using ::testing::Contains;
using ::testing::Not;

const Objective kClassify{"probabilities", Criterion::kCrossEntropy};

TrainerOptions OptionsFor(const std::string& optimizer) {
  return {.objective = kClassify,
          .optimizer = {{.name = optimizer, .learning_rate = 0.01}},
          .batch = 8,
          .steps = 7};
}

TensorMap Trained(const Model& model, const TrainerOptions& options) {
  Trainer trainer(model, DrawExamples(20), options);
  trainer.Train();
  return trainer.Export().parameters;
}

void ExpectSameWeights(const TensorMap& got, const TensorMap& want, double tolerance) {
  ASSERT_EQ(got.size(), want.size());
  for (const auto& [name, value] : want) EXPECT_TRUE(Matches(got.at(name), value, tolerance)) << name;
}

std::shared_ptr<const internal::CompiledPlan> StepPlan(const TrainerOptions& options) {
  const internal::TrainingProgram program(TextModel(), DrawExamples(20), options);
  return internal::Compile(program.model, {.fetches = {program.loss}},
                           {.states = internal::FindAssignedParameters(program.model.program)});
}

std::vector<std::string> TypesOf(const internal::CompiledPlan& plan) {
  std::vector<std::string> types(plan.steps.size());
  std::ranges::transform(plan.steps, types.begin(),
                         [](const internal::Step& step) { return step.op.info->type; });
  return types;
}

class Optimizers : public ::testing::TestWithParam<std::string> {};

TEST_P(Optimizers, GiveTheSameWithASparseGradientAsWithADenseOne) {
  const TrainerOptions sparse = OptionsFor(GetParam());
  TrainerOptions dense = sparse;
  // Clipping to such a norm changes no gradient, but reads them all.
  dense.optimizer = {.name = GetParam(), .learning_rate = 0.01, .clip_norm = 1e30};
  EXPECT_THAT(TypesOf(*StepPlan(sparse)), Not(Contains("lookup_table_v2_grad")));
  EXPECT_THAT(TypesOf(*StepPlan(dense)), Contains("lookup_table_v2_grad"));
  const TensorMap want = Trained(TextModel(), dense);
  EXPECT_FALSE(Matches(want.at("table"), TextModel().parameters.at("table"), 1e-5));
  ForEachInstructionSet([&] { ExpectSameWeights(Trained(TextModel(), sparse), want, 1e-4); });
}

TEST_P(Optimizers, UpdateEveryWeightInPlace) {
  const auto plan = StepPlan(OptionsFor(GetParam()));
  size_t in_place = 0;
  for (const internal::Step& step : plan->steps)
    if (!step.is_view)
      in_place += std::ranges::count(step.homes, internal::Home::Kind::kSameAs, &internal::Home::kind);
  EXPECT_GE(in_place, TextModel().parameters.size());
  EXPECT_EQ(in_place, plan->states.size());
}

INSTANTIATE_TEST_SUITE_P(Trainer, Optimizers,
                         ::testing::Values("sgd", "momentum", "adagrad", "adadelta", "adam"),
                         [](const auto& test) { return test.param; });

TEST(Trainer, SharesALargeTableBetweenThreads) {
  Draw draw(2);
  Model model = TextModel();
  model.parameters["table"] = draw.Values({DType::kFloat32, {9000, 16}});
  model.program.blocks[0].vars["table"].type.shape = {9000, 16};
  TensorMap data = DrawExamples(600);
  data["words"] = draw.Values(data["words"].type(), 0, 8999);
  const auto table_after = [&](int threads) {
    Trainer trainer(model, data, {.objective = kClassify, .batch = 300, .threads = threads});
    trainer.Train();
    return trainer.Export().parameters.at("table");
  };
  EXPECT_TRUE(Matches(table_after(3), table_after(1), 1e-4));
}

TEST(Trainer, LeavesTheCallersWeightsAndEarlierExportsAsTheyAre) {
  const Model model = TextModel();
  Trainer trainer(model, DrawExamples(20), OptionsFor("adam"));
  const Model before = trainer.Export();
  trainer.Train();
  ExpectSameWeights(model.parameters, TextModel().parameters, 0);
  ExpectSameWeights(before.parameters, TextModel().parameters, 0);
  EXPECT_LT(Evaluate(trainer.Export(), DrawExamples(20), {kClassify}).at("loss"),
            Evaluate(before, DrawExamples(20), {kClassify}).at("loss"));
}

TEST(Trainer, GoesOnWhereItWasStopped) {
  Trainer trainer(TextModel(), DrawExamples(20), OptionsFor("momentum"));
  std::vector<int64_t> batches;
  while (trainer.steps_done() < trainer.total_steps()) {
    trainer.Train([&](const StepReport& step) {
      batches.push_back(step.examples);
      EXPECT_EQ(step.ends_epoch, step.examples == 4);
      return false;
    });
  }
  EXPECT_EQ(batches, (Longs{8, 8, 4, 8, 8, 4, 8}));
  ExpectSameWeights(trainer.Export().parameters, Trained(TextModel(), OptionsFor("momentum")), 0);
}

TEST(Trainer, ChangesNothingInAStepThatFails) {
  TrainerOptions options = OptionsFor("adam");
  options.shuffle = false;
  TensorMap data = DrawExamples(20);
  data["label"].data<int64_t>()[11] = 5;
  Trainer trainer(TextModel(), data, options);
  EXPECT_ERROR(trainer.Train(), "step 2: example 11");
  EXPECT_EQ(trainer.steps_done(), 1);
  options.steps = 1;
  ExpectSameWeights(trainer.Export().parameters, Trained(TextModel(), options), 0);
}

TEST(Trainer, KeepsTheCallersTreatmentOfDenormals) {
  Trained(TextModel(), OptionsFor("adam"));
  volatile float tiny = 1e-38F;
  EXPECT_GT(tiny / 100, 0);
}

TEST(DataSet, TakesWholeOutermostSequences) {
  ProgramBuilder builder;
  builder.Fetch(builder.Feed("x", DType::kInt64, {-1}, 2));
  const Tensor nested = Tensor::From<int64_t>({1, 2, 3, 4, 5, 6}, {6}, {{0, 2, 2, 4}, {0, 1, 3, 3, 6}});
  const internal::DataSet data(*internal::Compile(builder.Build(), {}), 1, {{"x", nested}}, nullptr);
  EXPECT_EQ(data.size(), 3);
  EXPECT_TRUE(Matches(data.Gather(Longs{2, 1, 0})[0],
                      Tensor::From<int64_t>({4, 5, 6, 1, 2, 3}, {6}, {{0, 2, 2, 4}, {0, 0, 3, 4, 6}})));
}

TEST(DataSet, SharesABatchByTokens) {
  ProgramBuilder builder;
  builder.Fetch(builder.Feed("x", DType::kInt64, {-1}, 1));
  const Tensor ragged = Tensor::Zeros({DType::kInt64, {24}, {{0, 12, 15, 18, 21, 24}}});
  const internal::DataSet data(*internal::Compile(builder.Build(), {}), 1, {{"x", ragged}}, nullptr);
  const auto shares = [&](const Longs& batch, int ranks) {
    std::vector<Longs> all;
    for (int rank = 0; rank < ranks; ++rank) {
      const std::span<const int64_t> share = data.ShareOf(batch, rank, ranks);
      all.emplace_back(share.begin(), share.end());
    }
    return all;
  };
  EXPECT_EQ(shares({0, 1, 2, 3, 4}, 2), (std::vector<Longs>{{0}, {1, 2, 3, 4}}));
  EXPECT_EQ(shares({0, 1, 2, 3, 4}, 3), (std::vector<Longs>{{0}, {1, 2}, {3, 4}}));
  EXPECT_EQ(shares({1, 2, 0}, 3), (std::vector<Longs>{{1}, {2}, {0}}));
  EXPECT_EQ(shares({4, 0}, 3), (std::vector<Longs>{{4}, {0}, {}}));
}

}  // namespace
}  // namespace scull::testing
