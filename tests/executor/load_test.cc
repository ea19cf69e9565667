// Sessions under strain: many threads, failing runs, little memory and large programs.
#include <numeric>
#include <thread>

#include "executor/compiled_plan.h"
#include "scull/eager.h"
#include "tests/support/draw.h"
#include "tests/support/tensors.h"
#include "tests/support/text_model.h"

namespace scull::testing {
namespace {

// Expands one float to the shape that is fed, and joins two such tensors.
Plan Expansion() {
  ProgramBuilder builder;
  const std::string one = builder.Parameter("one", Tensor::From<float>({1}, {1}));
  const std::string many =
      builder.Call("expand_v2", {{"X", {one}}, {"Shape", {builder.Feed("size", DType::kInt64, {1})}}});
  builder.Fetch(builder.Call("concat", {{"X", {many, many}}}, {}, "out"));
  return Plan(builder.Build());
}

TensorMap Size(int64_t size) { return {{"size", Tensor::From<int64_t>({size}, {1})}}; }

TEST(MemoryLimit, RefusesARunThatWouldPassItAndLeavesRoomForTheNext) {
  Session session(Expansion(), {.max_memory = 1'000'000});
  EXPECT_ERROR(session.Run(Size(int64_t{1} << 30)), "would pass the limit of 1000000");
  EXPECT_ERROR(session.Run(Size(200'000)), "op 1 (concat): out of memory");
  for (int run = 0; run < 5; ++run) EXPECT_EQ(session.Run(Size(80'000)).at("out").size(), 160'000);
}

TEST(MemoryLimit, CountsResultsUntilTheyAreReleased) {
  Session session(Expansion(), {.max_memory = 1'000'000});
  TensorMap held = session.Run(Size(80'000));
  EXPECT_ERROR(session.Run(Size(80'000)), "out of memory");
  EXPECT_EQ(held.at("out").ToVector<float>(), Floats(160'000, 1));
  held.clear();
  EXPECT_EQ(session.Run(Size(80'000)).at("out").size(), 160'000);
}

TEST(MemoryLimit, IsAnErrorOfItsOwnKind) {
  Session session(Expansion(), {.max_memory = 1'000'000});
  EXPECT_THROW(session.Run(Size(1'000'000)), OutOfMemory);

  Eager eager({.max_memory = 1'000'000});
  const auto expand = [&](int size) {
    return eager.Call("expand_v2", {{"X", {Tensor::From<float>({1}, {1})}}}, {{"shape", std::vector{size}}});
  };
  EXPECT_THROW(expand(1'000'000), OutOfMemory);
  EXPECT_EQ(expand(1'000).ToVector<float>(), Floats(1'000, 1));
}

TEST(MemoryLimit, CountsAllThatATapeHolds) {
  Tape tape({.max_memory = 1'000'000});
  const Tensor x = Tensor::Zeros({DType::kFloat32, {100'000}});
  for (int call = 0; call < 2; ++call) tape.Call("relu", {{"X", {x}}});
  EXPECT_THROW(tape.Call("relu", {{"X", {x}}}), OutOfMemory);

  Eager eager({.max_memory = 1'000'000});
  for (int call = 0; call < 5; ++call) EXPECT_EQ(eager.Call("relu", {{"X", {x}}}).size(), 100'000);
}

TEST(MemoryLimit, OfAPlanCountsEachPackingOfAWeight) {
  ProgramBuilder builder;
  const std::string weight = builder.Parameter("w", Tensor::Zeros({DType::kFloat32, {256, 256}}));
  std::string value = builder.Feed("x", DType::kFloat32, {-1, 256});
  for (int layer = 0; layer < 20; ++layer)
    value = builder.Call("matmul_v2", {{"X", {value}}, {"Y", {weight}}});
  builder.Fetch(value);
  EXPECT_THROW(Plan(builder.Build(), {.max_memory = 2'000'000}), OutOfMemory);
  EXPECT_EQ(Plan(builder.Build(), {.max_memory = 20'000'000}).fetches().size(), 1);
}

TEST(ConstantFolding, HasOneRoomForAllBlocks) {
  ProgramBuilder builder;
  builder.Feed("go", DType::kBool, {1});
  builder.Parameter("seed", Tensor::Zeros({DType::kFloat32, {1 << 18}}));
  Model model = builder.Build();
  for (int64_t block = 1; block <= 40; ++block) {
    const std::string result = Format("result{}", block);
    model.program.blocks[0].vars[result] = {};
    model.program.fetches.push_back(result);
    model.program.blocks.push_back(
        {0, {}, {{"concat", {{"X", std::vector<std::string>(4, "seed")}}, {{"Out", {result}}}}}});
    model.program.blocks[0].ops.push_back(
        {"conditional_block",
         {{"Cond", {"go"}}},
         {{"Out", {result}}},
         {{"sub_block", Attribute(AttrType::kBlock, {block})}, {"is_scalar_condition", true}}});
  }
  const auto plan = internal::Compile(model, {});
  const auto unfolded = std::ranges::count(plan->steps, "concat", &internal::Step::type);
  EXPECT_EQ(std::ssize(model.program.blocks) - 1 - unfolded, 18);  // Of 4 MiB each, in 64 + 8 MiB.
}

TEST(TensorLimit, HoldsWithoutACap) {
  Session session(Expansion());
  EXPECT_ERROR(session.Run(Size(int64_t{1} << 40)), "1099511627776");
  EXPECT_EQ(session.Run(Size(2)).at("out").size(), 4);
}

TEST(SharedPlan, GivesSixteenThreadsTheResultsOfOneThoughRunsFail) {
  const Plan plan(TextModel());
  Draw draw(0);
  std::vector<TensorMap> feeds;
  std::vector<TensorMap> expected;
  for (int rows = 1; rows < 200; rows += 23) {
    feeds.push_back(DrawText(draw, rows));
    expected.push_back(Session(plan).Run(feeds.back()));
  }
  TensorMap faulty = DrawText(draw, 50);
  faulty.at(plan.feeds()[0]).data<int64_t>()[7] = -5;

  std::vector<std::jthread> threads;
  threads.reserve(16);
  for (size_t thread = 0; thread < 16; ++thread) {
    threads.emplace_back([&, thread] {
      Session session(plan);
      for (size_t run = thread; run < thread + 20; ++run) {
        if (run % 3 == 0) {
          EXPECT_ERROR(session.Run(faulty), "-5");
        }
        const size_t index = run % feeds.size();
        for (const auto& [name, value] : session.Run(feeds[index]))
          EXPECT_TRUE(Matches(value, expected[index].at(name)));
      }
    });
  }
}

TEST(LargeProgram, WithALongChainOfCopiesAndAWideConcatRuns) {
  constexpr int kWidth = 10'000;
  ProgramBuilder builder;
  std::string value = builder.Feed("x", DType::kFloat32, {1});
  std::vector<std::string> parts;
  parts.reserve(kWidth);
  for (int i = 0; i < kWidth; ++i) {
    value = builder.Call("assign", {{"X", {value}}});
    parts.push_back(builder.Call("scale", {{"X", {value}}}, {{"bias", static_cast<float>(i)}}));
  }
  builder.Fetch(builder.Call("concat", {{"X", parts}}, {}, "out"));
  const Floats out =
      RunOnce(builder.Build(), {{"x", Tensor::From<float>({1}, {1})}}).at("out").ToVector<float>();
  Floats expected(kWidth);
  std::iota(expected.begin(), expected.end(), 1.0F);
  EXPECT_EQ(out, expected);
}

}  // namespace
}  // namespace scull::testing
