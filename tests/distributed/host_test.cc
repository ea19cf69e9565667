// A program that starts MPI itself, and trains through C++. test_shared_jobs.py runs it under mpirun.
#include <gmock/gmock.h>
#include <mpi.h>

#include <stdexcept>

#include "scull/evaluate.h"
#include "scull/trainer.h"
#include "tests/support/tensors.h"
#include "tests/support/text_model.h"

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

TEST(Host, IsToldIfOnlyOneRankEvaluates) {
  Trainer trainer = NewTrainer();
  const auto score = [&](const StepReport&) {
    return Rank() != 0 || !Evaluate(trainer.Export(), DrawExamples(20), {.objective = kClassify}).empty();
  };
  EXPECT_ERROR(trainer.Train(score), "All ranks must train and evaluate alike");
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
  MPI_Init(&argc, &argv);
  ::testing::InitGoogleMock(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
