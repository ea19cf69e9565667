#include "scull/cpu_context.h"

#include <dlfcn.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <numeric>
#include <thread>

#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

TEST(CpuContext, VisitsEveryItemOnce) {
  CpuContext cpu(4);
  for (int count = 0; count < 200; ++count) {
    std::vector<int> visits(count);
    cpu.ParallelFor(count, count % 7, [&](const Part& part) {
      for (int64_t item = part.begin; item < part.end; ++item) ++visits[item];
    });
    EXPECT_EQ(visits, std::vector(count, 1));
  }
}

TEST(CpuContext, ThrowsTheFirstPartsErrorAndGoesOn) {
  CpuContext cpu(3);
  for (const int first : {1, 0, 2}) {
    EXPECT_ERROR(cpu.ParallelFor(
                     3, 1, [&](const Part& part) { SCULL_CHECK(part.index < first, "part {}", part.index); }),
                 Format("part {}", first));
  }
}

TEST(CpuContext, WorksWhileAnotherUsesTheHelpersThatTheyShared) {
  std::vector<CpuContext> contexts;
  for (int i = 0; i < 3; ++i) contexts.emplace_back(3).ParallelFor(3, 1, [](const Part&) {});
  std::vector<std::jthread> threads;
  threads.reserve(contexts.size());
  for (CpuContext& cpu : contexts) {
    threads.emplace_back([&cpu] {
      std::vector<int> visits(3);
      for (int loop = 0; loop < 500; ++loop)
        cpu.ParallelFor(3, 1, [&](const Part& part) { ++visits[part.begin]; });
      EXPECT_EQ(visits, std::vector(3, 500));
    });
  }
}

// Exits with 0 if the loop has had all its parts, and has left room for a thread of the host's.
[[noreturn]] void LoopWithRoomFor(size_t megabytes) {
  alarm(60);
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t bytes = pages * getpagesize() + (megabytes << 20);
  const rlimit limit{bytes, bytes};
  setrlimit(RLIMIT_AS, &limit);
  std::vector<int> parts(1024);
  {
    CpuContext cpu(1024);
    cpu.ParallelFor(1024, 1, [&](const Part& part) { parts[part.begin] = part.index; });
    std::thread([] {}).join();
  }
  std::vector<int> all(1024);
  std::iota(all.begin(), all.end(), 0);
  _exit(parts == all ? 0 : 1);
}

TEST(CpuContextDeathTest, WorksWithTheThreadsThatCanStart) {
  if (dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace") != nullptr)
    GTEST_SKIP() << "a sanitizer cannot do without address space";
  for (const size_t megabytes : {20, 50, 100, 300})
    EXPECT_EXIT(LoopWithRoomFor(megabytes), ::testing::ExitedWithCode(0), "") << megabytes;
}

TEST(CpuContext, ReusesScratchMemoryAfterAScope) {
  CpuContext cpu(1);
  const float* outer = cpu.Scratch<float>(10);
  const auto take = [&] {
    const CpuContext::ScratchScope scope(cpu);
    return cpu.Scratch<float>(10);
  };
  const float* inner = take();
  EXPECT_NE(inner, outer);
  EXPECT_EQ(take(), inner);
}

}  // namespace
}  // namespace scull::testing
