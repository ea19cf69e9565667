// What a long-lived server would lose: memory, files, mappings and threads. Sanitizers distort these counts.
#include <malloc.h>

#include <fstream>

#include "scull/model_io.h"
#include "scull/tensor_io.h"
#include "tests/support/draw.h"
#include "tests/support/tensors.h"
#include "tests/support/text_model.h"

namespace scull::testing {
namespace {

namespace fs = std::filesystem;

struct Holdings {
  int64_t allocated_bytes;
  int64_t free_bytes;  // Within the heap, where they would pile up if it fell into pieces.
  int64_t resident_bytes;
  int64_t files;
  int64_t threads;
  int64_t mappings;
};

Holdings CountHoldings() {
  const auto entries = [](const char* folder) { return std::distance(fs::directory_iterator(folder), {}); };
  // glibc gives the freed pages of a round back at one time and keeps them at another.
  malloc_trim(0);
  const struct mallinfo2 heap = mallinfo2();
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;  // The second number counts the resident ones.
  std::ifstream maps("/proc/self/maps");
  return {static_cast<int64_t>(heap.uordblks + heap.hblkhd),
          static_cast<int64_t>(heap.fordblks),
          pages * getpagesize(),
          entries("/proc/self/fd"),
          entries("/proc/self/task"),
          std::count(std::istreambuf_iterator<char>(maps), {}, '\n')};
}

// The margins for leaks are less than one smallest allocation for each round.
void ExpectFlat(int rounds, const std::function<void(int round)>& work) {
  for (int round = 0; round < rounds / 10; ++round) work(round);
  const Holdings before = CountHoldings();
  for (int round = 0; round < rounds; ++round) work(round);
  const Holdings after = CountHoldings();
  EXPECT_LT(after.allocated_bytes - before.allocated_bytes, 16'000);
  EXPECT_LT(after.free_bytes - before.free_bytes, 16'000'000);  // About what one round has in use.
  EXPECT_LT(after.resident_bytes - before.resident_bytes, 2'000'000);
  EXPECT_EQ(after.files, before.files);
  EXPECT_LE(after.threads, before.threads + 1);  // One that was joined may still be listed.
  EXPECT_LE(after.mappings, before.mappings + 8);
}

TensorMap WithAnIdOutOfRange(TensorMap feeds, const Plan& plan) {
  feeds.at(plan.feeds()[0]).data<int64_t>()[0] = -5;
  return feeds;
}

TEST(Soak, AMillionRunsOfChangingShapesWithSomeThatFail) {
  const Plan plan(TextModel());
  Draw draw(0);
  std::vector<TensorMap> feeds(200);
  for (TensorMap& text : feeds) text = DrawText(draw, draw.Between(1, 40));
  const TensorMap faulty = WithAnIdOutOfRange(DrawText(draw, 9), plan);
  Session session(plan, {.threads = 2, .max_memory = 10'000'000});
  ExpectFlat(1'000'000, [&](int round) {
    session.Run(feeds[round % feeds.size()]);
    if (round % 100 == 0) {
      EXPECT_ERROR(session.Run(faulty), "-5");
    }
  });
}

TEST(Soak, AThousandLoadsWithSomeThatFail) {
  const fs::path folder = fs::temp_directory_path() / Format("scull-soak-{}", getpid());
  Draw draw(0);
  SaveModel(TextModel(), folder / "binary");
  SaveModel(TextModel(), folder / "model.pbtxt");
  SaveModel(TextModel(), folder / "cut");
  fs::resize_file(folder / "cut/model.pdiparams", 100);
  SaveNpz(DrawText(draw, 20'000), folder / "feeds.npz");
  ExpectFlat(1'000, [&](int round) {
    const Plan plan(LoadModel(folder / (round % 2 == 0 ? "binary" : "model.pbtxt")));
    Session(plan, {.threads = 2}).Run(LoadNpz(folder / "feeds.npz"));
    MapNpz(folder / "feeds.npz");
    EXPECT_ERROR(LoadModel(folder / "cut"), "model.pdiparams");
  });
  fs::remove_all(folder);
}

}  // namespace
}  // namespace scull::testing
