#include "tools/cli/machine_limits.h"

#include <atomic>
#include <cstring>

#include "kernels/cpu/simd/peak.h"
#include "scull/cpu_context.h"
#include "scull/tensor.h"
#include "tools/cli/stopwatch.h"

namespace scull::cli {
namespace {

// In billions a second. work(part) returns how much it did.
template <typename Work>
double BestRate(CpuContext& cpu, int rounds, const Work& work) {
  double best = 0;
  for (int round = 0; round < rounds; ++round) {
    std::atomic<int64_t> done = 0;
    const Stopwatch watch;
    cpu.ParallelFor(cpu.threads(), 1, [&](const Part& part) { done += work(part); });
    best = std::max(best, static_cast<double>(done) / watch.microseconds() / 1e3);
  }
  return best;
}

}  // namespace

MachineLimits MeasureMachineLimits(int threads) {
  constexpr int64_t kSteps = 200'000;
  const int64_t share = (int64_t{64} << 20) / threads;
  CpuContext cpu(threads);
  Tensor memory = Tensor::Zeros({DType::kUInt8, {threads, 2, share}});
  const auto copy = [&](const Part& part) {
    std::byte* from = memory.bytes() + part.begin * 2 * share;
    std::memcpy(from + share, from, share);
    return 2 * share;
  };
  return {BestRate(cpu, 50, [](const Part&) { return cpu::RunAtPeak(kSteps); }), BestRate(cpu, 3, copy)};
}

}  // namespace scull::cli
