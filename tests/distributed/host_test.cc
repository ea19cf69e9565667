// A program that starts MPI itself, and trains through C++. test_shared_jobs.py runs it under mpirun.
#include <gmock/gmock.h>
#include <mpi.h>

#include <numeric>
#include <stdexcept>
#include <thread>

#include "executor/compiled_plan.h"
#include "scull/evaluate.h"
#include "scull/tensor_io.h"
#include "scull/trainer.h"
#include "tests/support/tensors.h"
#include "tests/support/text_model.h"
#include "training/shared_training.h"

namespace scull::testing {
namespace {

const Objective kClassify{"probabilities", Criterion::kCrossEntropy};

int Rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

Trainer NewTrainer(bool distributed = true) {
  return {TextModel(),
          DrawExamples(20),
          {.objective = kClassify,
           .optimizer = {{.name = "sgd", .learning_rate = 0.1}},
           .batch = 9,
           .distributed = distributed}};
}

TEST(Host, GetsTheWeightsAndScoresOfOneProcessOnEveryRank) {
  Trainer shared = NewTrainer();
  Trainer alone = NewTrainer(/*distributed=*/false);
  shared.Train([](const StepReport&) { return MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS; });
  alone.Train();
  EXPECT_EQ(shared.rank(), Rank());
  EXPECT_EQ(alone.rank(), 0);
  const Model got = shared.Export();
  const Model want = alone.Export();
  for (const auto& [name, value] : want.parameters)
    EXPECT_TRUE(Matches(got.parameters.at(name), value, 1e-5)) << name;
  EXPECT_NEAR(Evaluate(got, DrawExamples(20), {.objective = kClassify}).at("loss"),
              Evaluate(want, DrawExamples(20), {.objective = kClassify, .distributed = false}).at("loss"),
              1e-5);
}

TEST(Host, ScoresMappedDataAsLoadedOnes) {
  constexpr int64_t kRows = 1 << 20;
  ProgramBuilder builder;
  builder.Fetch(builder.Call("mean", {{"X", {builder.Feed("x", DType::kFloat32, {-1})}}}, {}, "mean"));
  const std::string file = Format("rank{}.npz", Rank());
  SaveNpz({{"x", Draw(1).Values({DType::kFloat64, {kRows}})}}, file);
  EXPECT_EQ(Evaluate(builder.Build(), MapNpz(file), {.batch = kRows / 2}),
            Evaluate(builder.Build(), LoadNpz(file), {.batch = kRows / 2}));
}

TEST(Collectives, StartWhileTheBackwardPassGoesOn) {
  ProgramBuilder builder;
  std::string x = builder.Feed("x", DType::kFloat32, {-1, 200});
  for (int layer = 0; layer < 5; ++layer) {
    const auto weight = builder.Parameter(Format("w{}", layer), Tensor::Zeros({DType::kFloat32, {200, 200}}));
    x = builder.Call("mul", {{"X", {x}}, {"Y", {weight}}});
  }
  builder.Fetch(builder.Call("mean", {{"X", {x}}}, {}, "loss"));
  const internal::TrainingProgram program(builder.Build(), {}, {.objective = {"loss"}});
  const auto step = internal::DescribeSharedStep(program, internal::FindLossReduction(program), 0);
  internal::Exchange exchange(internal::Ranks::Alone(), /*loss_is_sum=*/false);
  const auto insert = [&](internal::Graph& graph) { internal::InsertCollectives(graph, step, exchange); };
  const auto plan =
      internal::Compile(program.model, {.fetches = {"loss"}}, {.states = step.states, .first_pass = insert});
  std::string order;
  for (const internal::Step& op : plan->steps) {
    if (op.type() == "mul_grad") order += "gradient ";
    if (op.type() == "private_start_bucket") order += "bucket ";
  }
  EXPECT_EQ(order, "gradient gradient bucket gradient gradient bucket gradient bucket ");
}

TEST(Host, StopsAllRanksFromOne) {
  Trainer trainer = NewTrainer();
  trainer.Train([](const StepReport&) { return Rank() != 1; });
  EXPECT_EQ(trainer.steps_done(), 1);
}

TEST(Host, GoesOnAfterOneRankHasThrown) {
  Trainer trainer = NewTrainer();
  if (Rank() == 1) {
    EXPECT_THROW(trainer.Train([](const StepReport&) -> bool { throw std::logic_error("mine"); }),
                 std::logic_error);
  } else {
    EXPECT_ERROR(trainer.Train(), "rank 1: mine");
  }
  trainer.Train();
  EXPECT_EQ(trainer.steps_done(), 3);
}

TEST(Host, GetsTheSameKindOfErrorOnEveryRank) {
  Trainer trainer = NewTrainer();
  RunOptions limits;
  if (Rank() == 1) limits.deadline = std::chrono::steady_clock::now();
  EXPECT_THAT([&] { trainer.Train({}, limits); },
              ::testing::Throws<Interrupted>(::testing::Property(&Interrupted::timed_out, true)));
  EXPECT_THROW(Evaluate(TextModel(), DrawExamples(20), {.objective = kClassify}, limits), Interrupted);
  // Several batches, so that rank 1 has work even if the ranks take turns.
  const EvaluateOptions capped{.objective = kClassify, .batch = 5, .max_memory = Rank() == 1 ? 10 : 1 << 20};
  EXPECT_THROW(Evaluate(TextModel(), DrawExamples(20), capped), OutOfMemory);
}

// The caps pass each of a step's allocations, that for all ranks' rows of the table among them.
TEST(Host, GoesOnWhereverOneRankRunsOutOfMemory) {
  constexpr int64_t kRows = 3000;
  ProgramBuilder builder;
  const std::string table = builder.Parameter("table", Tensor::Zeros({DType::kFloat32, {kRows, 64}}));
  const std::string rows =
      builder.Call("lookup_table_v2", {{"W", {table}}, {"Ids", {builder.Feed("ids", DType::kInt64, {-1})}}});
  builder.Fetch(builder.Call("mean", {{"X", {rows}}}, {}, "loss"));
  const Model model = builder.Build();
  Tensor ids = Tensor::Zeros({DType::kInt64, {kRows}});
  std::iota(ids.data<int64_t>(), ids.data<int64_t>() + kRows, 0);
  int failures = 0;
  for (bool has_trained = false; !has_trained;) {
    try {
      Trainer(model, {{"ids", ids}},
              {.objective = {"loss"},
               .optimizer = {{.name = "sgd", .learning_rate = 0.1}},
               .batch = kRows,
               .max_memory = Rank() == 1 ? (failures + 1) << 18 : 1 << 30})
          .Train();
      has_trained = true;
    } catch (const OutOfMemory&) {
      ++failures;
    }
  }
  EXPECT_GT(failures, 4);
}

// It ends the job, so it is run alone.
TEST(Host, DISABLED_LeavesAnExchangeHalfDone) {
  internal::Ranks::Launched().Communicate([](internal::Communicator& communicator) {
    SCULL_CHECK(Rank() != 1, "mine");
    double number = 1;
    communicator.StartSum(std::as_writable_bytes(std::span(&number, 1)), DType::kFloat64);
    communicator.Wait();
  });
}

TEST(Host, IsToldIfOnlyOneRankEvaluates) {
  Trainer trainer = NewTrainer();
  const auto score = [&](const StepReport&) {
    return Rank() != 0 || !Evaluate(trainer.Export(), DrawExamples(20), {.objective = kClassify}).empty();
  };
  EXPECT_ERROR(trainer.Train(score), "All ranks must train and evaluate alike");
}

TEST(Host, IsToldIfMpiDoesNotServeItsThread) {
  Trainer trainer = NewTrainer();
  std::thread([&] { EXPECT_ERROR(trainer.Train(), "MPI_THREAD_SERIALIZED"); }).join();
  trainer.Train();
  EXPECT_EQ(trainer.steps_done(), 3);
}

// This one must be the last.
TEST(Host, IsToldIfARankHasEnded) {
  Trainer trainer = NewTrainer();
  if (Rank() == 1) return;
  EXPECT_ERROR(trainer.Train(), "rank 1 has ended");
  EXPECT_ERROR(trainer.Train(), "no longer work together");
}

}  // namespace
}  // namespace scull::testing

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  ::testing::InitGoogleMock(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
