#include "kernels/cpu/simd/copies.h"

#include "tests/support/draw.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

// Streaming only starts far beyond the sizes of other tests, and on some processors never.
TEST(CopyRows, WritesItsRowsAndNothingElse) {
  constexpr int64_t kRows = 3;
  constexpr int64_t kStride = 4300;
  Draw draw(0);
  const Tensor source = draw.Values({DType::kInt8, {kRows * kStride}}, 1, 100);
  ForEachInstructionSet([&] {
    for (const cpu::Stores stores : {cpu::Stores::kCached, cpu::Stores::kStreaming}) {
      for (const int width :
           {0, 1, 2, 3, 4, 7, 8, 15, 16, 31, 32, 33, 63, 64, 65, 128, 200, 4096, 4097, 4159}) {
        const int from = draw.Between(0, 70);
        const int to = draw.Between(0, 70);
        Tensor got = Tensor::Zeros(source.type());
        Tensor want = Tensor::Zeros(source.type());
        cpu::CopyRows({source.bytes() + from, kStride}, {got.bytes() + to, kStride}, kRows, width, stores);
        for (int64_t row = 0; row < kRows; ++row)
          std::copy_n(source.bytes() + from + row * kStride, width, want.bytes() + to + row * kStride);
        EXPECT_TRUE(Matches(got, want)) << width;
      }
    }
  });
}

}  // namespace
}  // namespace scull::testing
