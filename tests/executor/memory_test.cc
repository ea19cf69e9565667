// What sessions allocate. This replaces operator new, so it is a program of its own.
#include <atomic>
#include <cstdlib>

#include "tests/support/op_cases.h"
#include "tests/support/random_network.h"
#include "tests/support/tensors.h"
#include "tests/support/text_model.h"

namespace {
std::atomic<size_t> allocated_bytes = 0;

void* Allocate(size_t bytes, size_t alignment) {
  allocated_bytes += std::max<size_t>(bytes, 1);
  void* memory = nullptr;
  return posix_memalign(&memory, alignment, bytes) == 0 ? memory : (std::abort(), nullptr);
}
}  // namespace

[[gnu::noinline]] void* operator new(size_t bytes) { return Allocate(bytes, alignof(std::max_align_t)); }
[[gnu::noinline]] void* operator new(size_t bytes, std::align_val_t alignment) {
  return Allocate(bytes, static_cast<size_t>(alignment));
}
[[gnu::noinline]] void* operator new(size_t bytes, std::align_val_t alignment,
                                     const std::nothrow_t& /*tag*/) noexcept {
  return Allocate(bytes, static_cast<size_t>(alignment));
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, size_t /*bytes*/,
                                       std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

namespace scull::testing {
namespace {

// The bytes that the first run allocates, and those that later ones do.
std::pair<size_t, size_t> MeasureRuns(const Model& model, const TensorMap& feeds, int threads = 1) {
  const Plan plan(model);
  Session session(plan, {.threads = threads});
  std::vector<Tensor> ordered;
  for (const std::string& name : plan.feeds()) ordered.push_back(feeds.at(name));
  std::vector<Tensor> fetches;
  const size_t at_start = allocated_bytes;
  session.Run(ordered, fetches);
  const size_t after_first = allocated_bytes;
  for (int run = 0; run < 3; ++run) session.Run(ordered, fetches);
  return {after_first - at_start, allocated_bytes - after_first};
}

TEST(Memory, ARepeatedRunAllocatesNothing) {
  Draw draw(0);
  for (const int threads : {1, 3}) {
    const auto [first, later] = MeasureRuns(TextModel(), DrawText(draw, 4000), threads);
    EXPECT_GT(first, 4000 * 16 * sizeof(float));
    EXPECT_EQ(later, 0);
  }
  for (const std::string& type : OpsWithCases()) {
    if (type.starts_with("fft_") || type == "stft") continue;  // The library allocates its plans.
    for (int round = 0; round < 12; ++round) {
      const OpCase op_case = DrawCase(type, draw, {DType::kFloat32, 20'000, true});
      Trial trial = MakeTrial(op_case);
      if (!trial.differentiable.empty()) trial = WithGradients(trial, {"out"}, draw);
      EXPECT_EQ(MeasureRuns(trial.model, trial.feeds, 2).second, 0) << ToString(op_case);
    }
  }
}

TEST(Memory, StaysFlatWhileShapesChange) {
  Draw draw(0);
  Network net(draw, {1, 3, 8, 8});
  const std::string features = net.Unary("relu", net.Conv("x", 16, 3));
  const std::string out = net.Binary("add", net.Conv(features, 16, 3, {{"groups", 16}}), features);
  const Plan plan(net.Build(), {.fetches = {out}});
  std::vector<Tensor> images;
  for (int height = 1; height <= 10; ++height) {
    for (int width = 1; width <= 10; ++width)
      images.push_back(Tensor::Zeros({DType::kFloat32, {1, 3, height, width}}));
  }
  Session session(plan);
  std::vector<Tensor> results;
  const auto run = [&](int count) {
    const size_t before = allocated_bytes;
    for (int i = 0; i < count; ++i) session.Run({&images[draw.Between(0, 99)], 1}, results);
    return allocated_bytes - before;
  };
  EXPECT_GT(run(2'000), 0);
  EXPECT_EQ(run(8'000), 0);
}

TEST(Memory, ThatOneHugeInputNeededIsGivenBack) {
  ProgramBuilder builder;
  builder.Fetch(builder.Call(
      "mean", {{"X", {builder.Call("exp", {{"X", {builder.Feed("x", DType::kFloat32, {-1})}}})}}}));
  Session session{Plan(builder.Build())};
  std::vector<Tensor> results;
  const auto allocated_for = [&](int64_t elements) {
    const Tensor x = Tensor::Zeros({DType::kFloat32, {elements}});
    const size_t before = allocated_bytes;
    session.Run({&x, 1}, results);
    return allocated_bytes - before;
  };
  constexpr int64_t kHuge = 4 << 20;
  allocated_for(kHuge);
  allocated_for(100);
  EXPECT_EQ(allocated_for(kHuge), 0);
  for (int run = 0; run < 8; ++run) allocated_for(100);
  EXPECT_GE(allocated_for(kHuge), kHuge * sizeof(float));
}

constexpr int64_t kElements = 100'000;
constexpr size_t kBytes = kElements * sizeof(float);

TEST(Memory, AChainReusesItsBuffers) {
  ProgramBuilder builder;
  std::string value = builder.Feed("x", DType::kFloat32, {-1});
  for (int step = 0; step < 50; ++step)
    value = builder.Call("relu",
                         {{"X", {builder.Call("reshape2", {{"X", {value}}}, {{"shape", std::vector{-1}}})}}});
  builder.Fetch(value);
  // One that is overwritten again and again, and the result.
  EXPECT_LT(MeasureRuns(builder.Build(), {{"x", Tensor::Zeros({DType::kFloat32, {kElements}})}}).first,
            2.1 * kBytes);
}

TEST(Memory, AValueThatIsNeededForItsShapeAloneIsNotKept) {
  ProgramBuilder builder;
  std::vector<std::string> values{builder.Feed("x", DType::kFloat32, {-1})};
  for (int step = 0; step < 20; ++step) values.push_back(builder.Call("relu", {{"X", {values.back()}}}));
  std::string grad = values.back();
  for (const std::string& value : values) {
    grad = builder.Call("elementwise_add_grad", {{"X", {value}}, {"Y", {value}}, {"Out@GRAD", {grad}}});
  }
  builder.Fetch(grad);
  EXPECT_LT(MeasureRuns(builder.Build(), {{"x", Tensor::Zeros({DType::kFloat32, {kElements}})}}).first,
            3.1 * kBytes);
}

TEST(Memory, SequenceConvBuildsNoContextMatrix) {
  constexpr int kLength = 25;
  Draw draw(0);
  const int64_t rows = kElements / 4;
  const OpCase conv{"sequence_conv",
                    {{"X", {draw.Values({DType::kFloat32, {rows, 4}, draw.Sequences(rows)})}},
                     {"Filter", {draw.Values({DType::kFloat32, {int64_t{4} * kLength, 4}})}}},
                    {{"contextLength", kLength}}};
  const Trial trial = WithGradients(MakeTrial(conv), {"out"}, draw);
  // Out, X@GRAD, and two for the seed. The context matrix alone would be 25.
  EXPECT_LT(MeasureRuns(trial.model, trial.feeds).first, 4.5 * kBytes);
}

}  // namespace
}  // namespace scull::testing
