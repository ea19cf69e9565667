#include "scull/cpu_context.h"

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
