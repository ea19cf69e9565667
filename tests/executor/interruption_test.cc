#include <thread>

#include "scull/program_builder.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

// Doubles x for as long as `go` is true, which nothing changes.
Plan Loop() {
  ProgramBuilder builder;
  builder.Feed("x", DType::kFloat32, {1});
  builder.Feed("go", DType::kBool, {1});
  builder.Call("assign", {{"X", {"x"}}}, {}, "y");
  builder.Fetch("y");
  Model model = builder.Build();
  model.program.blocks.push_back({0,
                                  {},
                                  {{"scale", {{"X", {"y"}}}, {{"Out", {"y"}}}, {{"scale", 2.0F}}},
                                   {"assign", {{"X", {"go"}}}, {{"Out", {"go"}}}}}});
  model.program.blocks[0].ops.push_back({"while",
                                         {{"X", {"y"}}, {"Condition", {"go"}}},
                                         {{"Out", {"y", "go"}}},
                                         {{"sub_block", Attribute(AttrType::kBlock, {int64_t{1}})}}});
  return Plan(model);
}

TensorMap Feeds(bool goes_on) {
  return {{"x", Tensor::From<float>({3}, {1})}, {"go", Tensor::From<bool>({goes_on}, {1})}};
}

void ExpectInterruption(Session& session, const RunOptions& options, bool timed_out) {
  try {
    session.Run(Feeds(true), options);
    ADD_FAILURE() << "an endless loop ended";
  } catch (const Interrupted& error) {
    EXPECT_EQ(error.timed_out(), timed_out);
  }
  EXPECT_EQ(session.Run(Feeds(false)).at("y").ToVector<float>(), Floats{3});
}

TEST(Interruption, ADeadlineEndsAnEndlessLoop) {
  Session session(Loop());
  ExpectInterruption(session, {.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(20)},
                     /*timed_out=*/true);
}

TEST(Interruption, AnotherThreadCancelsAnEndlessLoop) {
  Session session(Loop());
  std::stop_source source;
  const std::jthread canceller([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    source.request_stop();
  });
  ExpectInterruption(session, {.stop = source.get_token()}, /*timed_out=*/false);
}

TEST(Interruption, LimitsThatAreNotReachedChangeNothing) {
  const std::stop_source source;
  const RunOptions options{source.get_token(), std::chrono::steady_clock::now() + std::chrono::hours(1)};
  EXPECT_EQ(Session(Loop()).Run(Feeds(false), options).at("y").ToVector<float>(), Floats{3});
}

}  // namespace
}  // namespace scull::testing
