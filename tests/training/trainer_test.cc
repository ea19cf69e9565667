// The trainer through C++. The command's tests compare it with Paddle, and try checkpoints and bad input.
#include "scull/trainer.h"

#include <set>
#include <stop_token>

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
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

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
  std::ranges::transform(plan.steps, types.begin(), [](const internal::Step& step) { return step.type(); });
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
    if (step.runs_kernel())
      in_place += std::ranges::count(step.storage, internal::Storage::Kind::kAlias, &internal::Storage::kind);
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

TEST(Trainer, GoesOnAfterItWasCancelledOrTimedOut) {
  Trainer trainer(TextModel(), DrawExamples(20), OptionsFor("adam"));
  std::stop_source source;
  const auto cancel_after_two = [&](const StepReport& report) {
    if (report.step == 2) source.request_stop();
    return true;
  };
  EXPECT_THAT([&] { trainer.Train(cancel_after_two, {.stop = source.get_token()}); },
              ThrowsMessage<Interrupted>(HasSubstr("cancelled")));
  EXPECT_THAT([&] { trainer.Train({}, {.deadline = std::chrono::steady_clock::now()}); },
              ThrowsMessage<Interrupted>(HasSubstr("deadline")));
  EXPECT_EQ(trainer.steps_done(), 2);
  trainer.Train();
  ExpectSameWeights(trainer.Export().parameters, Trained(TextModel(), OptionsFor("adam")), 0);
}

// Two embeddings. The second has more ids, so its update needs more scratch memory than any op before it.
Model TwoTables() {
  Draw draw(3);
  ProgramBuilder builder;
  std::vector<std::string> means;
  for (const std::string name : {"few", "many"}) {
    const auto table = builder.Parameter(name + "_table", draw.Values({DType::kFloat32, {kVocabulary, 1}}));
    const auto ids = builder.Feed(name, DType::kInt64, {-1}, 1);
    const auto rows = builder.Call("lookup_table_v2", {{"Ids", {ids}}, {"W", {table}}});
    means.push_back(builder.Call("mean", {{"X", {rows}}}));
  }
  builder.Fetch(builder.Call("elementwise_mul", {{"X", {means[0]}}, {"Y", {means[1]}}}, {}, "loss"));
  return builder.Build();
}

TEST(Trainer, StopsBetweenStepsUnderAnyCap) {
  Draw draw(4);
  const TensorMap data{{"few", draw.Values({DType::kInt64, {3}, {{0, 1, 2, 3}}}, 0, 9)},
                       {"many", draw.Values({DType::kInt64, {140}, {{0, 20, 60, 140}}}, 0, 9)}};
  TrainerOptions options{.objective = {"loss"}, .batch = 1, .shuffle = false};
  Trainer unlimited(TwoTables(), data, options);
  std::vector<TensorMap> weights_after{unlimited.Export().parameters};
  unlimited.Train([&](const StepReport&) {
    weights_after.push_back(unlimited.Export().parameters);
    return true;
  });

  std::set<int64_t> steps_reached;
  for (size_t cap = 0; cap < 20'000 && !steps_reached.contains(3); cap += 32) {
    SCOPED_TRACE(cap);
    options.max_memory = cap;
    std::optional<Trainer> trainer;
    try {
      trainer.emplace(TwoTables(), data, options).Train();
    } catch (const OutOfMemory& error) {
      EXPECT_THAT(error.what(), HasSubstr(Format("limit of {}", cap)));
    }
    steps_reached.insert(trainer ? trainer->steps_done() : -1);
    if (trainer) ExpectSameWeights(trainer->Export().parameters, weights_after[trainer->steps_done()], 0);
  }
  EXPECT_EQ(steps_reached, (std::set<int64_t>{-1, 0, 1, 2, 3}));
}

// It takes 4 MB for one number: in its loss, or else between two updates of its own.
Model Wasteful(bool wastes_between_updates) {
  ProgramBuilder builder;
  const auto one = [&](const char* name) { return builder.Parameter(name, Tensor::From<float>({1}, {1})); };
  const auto waste = [&](const std::string& x) {
    // Its size follows from the data, so its memory cannot be set aside before the updates.
    const auto is_nan = builder.Call(
        "cast", {{"X", {builder.Call("isnan_v2", {{"X", {builder.Call("mean", {{"X", {x}}})}}})}}},
        {{"in_dtype", static_cast<int>(DType::kBool)}, {"out_dtype", static_cast<int>(DType::kInt32)}});
    const auto rows = builder.Call("scale", {{"X", {is_nan}}}, {{"bias", 0x1p20F}});
    const auto columns = builder.Parameter("columns", Tensor::From<int32_t>({1}, {1}));
    const auto wide = builder.Call("expand_v2", {{"X", {x}}, {"expand_shapes_tensor", {rows, columns}}},
                                   {{"shape", std::vector{-1, 1}}});
    return builder.Call("reduce_mean", {{"X", {wide}}}, {{"dim", std::vector<int32_t>{0}}});
  };
  const auto x = builder.Feed("x", DType::kFloat32, {-1});
  const auto product = builder.Call("elementwise_mul", {{"X", {x}}, {"Y", {one("first")}}});
  builder.Fetch(
      builder.Call("mean", {{"X", {wastes_between_updates ? product : waste(product)}}}, {}, "loss"));
  if (!wastes_between_updates) return builder.Build();
  const auto rate = one("rate");
  const auto update = [&](const std::string& weight, const std::string& gradient) {
    return Op{"sgd",
              {{"Param", {weight}}, {"Grad", {gradient}}, {"LearningRate", {rate}}},
              {{"ParamOut", {weight}}}};
  };
  const Op second = update(one("second"), waste(x));
  Model model = builder.Build();
  std::vector<Op>& ops = model.program.blocks[0].ops;
  ops.insert(ops.end() - 2, update("first", x));
  ops.push_back(second);
  return model;
}

TEST(Trainer, WithholdsWeightsThatAreHalfUpdated) {
  Trainer trainer(Wasteful(true), {{"x", Tensor::From<float>({2}, {1})}},
                  {.objective = {"loss"}, .max_memory = 1 << 20});
  EXPECT_THAT([&] { trainer.Train(); }, ThrowsMessage<OutOfMemory>(HasSubstr("step 1: ")));
  EXPECT_ERROR(trainer.Export(), "step 1 failed with only some of the weights updated");
  EXPECT_ERROR(trainer.Train(), "step 1 failed with only some of the weights updated");
}

TEST(Trainer, ReportsNanEvenIfItsSearchWouldPassTheCap) {
  const TensorMap data{{"x", Tensor::From<float>({std::nanf("")}, {1})}};
  Trainer trainer(Wasteful(false), data, {.objective = {"loss"}, .max_memory = 10 << 20});
  EXPECT_ERROR(trainer.Train(),
               "step 1: the loss or a gradient is not finite, and there is too little memory");
}

TEST(Evaluate, KeepsToItsLimits) {
  const TensorMap data{{"x", Tensor::From<float>({2}, {1})}};
  EXPECT_EQ(Evaluate(Wasteful(false), data, {.max_memory = 5 << 20}).at("loss"), 2);
  EXPECT_THAT([&] { Evaluate(Wasteful(false), data, {.max_memory = 1 << 20}); },
              ThrowsMessage<OutOfMemory>(HasSubstr("examples 0 to 0")));
  EXPECT_THAT([&] { Evaluate(Wasteful(false), data, {}, {.deadline = std::chrono::steady_clock::now()}); },
              ThrowsMessage<Interrupted>(HasSubstr("deadline")));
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
