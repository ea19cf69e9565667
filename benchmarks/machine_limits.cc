// Measures what no kernel can beat on this machine: its rate of float32 multiply-adds, and a plain copy.
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "kernels/cpu/simd/instruction_sets.h"
#include "kernels/cpu/simd/peak.h"
#include "scull/tensor.h"

namespace scull::limits {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::string_view kUsage =
    "usage: machine_limits fma THREADS SECONDS ISA      ISA is best, avx512, avx2 or sse4\n"
    "       machine_limits copy THREADS SECONDS BYTES\n";

std::vector<int> AllowedCores() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof(allowed), &allowed);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

// A new thread may otherwise share its parent's core for longer than the whole measurement.
void MoveThisThreadTo(int core) {
  cpu_set_t only{};
  CPU_SET(core, &only);
  sched_setaffinity(0, sizeof(only), &only);
}

// The shortest time in which all threads, started together, each finish work(thread).
// They spin between runs, because waking a thread takes longer than a small copy.
template <typename Work>
Seconds FastestRun(int threads, Seconds budget, const Work& work) {
  const std::vector<int> cores = AllowedCores();
  std::atomic<int64_t> runs_started = 0;
  std::atomic<int> workers_busy = 0;
  std::vector<std::jthread> workers;
  for (int thread = 1; thread < threads; ++thread) {
    workers.emplace_back([&, thread](const std::stop_token& stop) {
      MoveThisThreadTo(cores[thread % cores.size()]);
      for (int64_t runs_done = 0; !stop.stop_requested();) {
        if (runs_done == runs_started) continue;
        work(thread);
        ++runs_done;
        --workers_busy;
      }
    });
  }
  MoveThisThreadTo(cores.front());

  constexpr int kFewestRuns = 3;  // The first one is cold.
  Seconds fastest = Seconds::max();
  for (const auto end = Clock::now() + budget; runs_started < kFewestRuns || Clock::now() < end;) {
    workers_busy = threads - 1;
    const auto start = Clock::now();
    ++runs_started;
    work(0);
    while (workers_busy > 0) continue;
    fastest = std::min<Seconds>(fastest, Clock::now() - start);
  }
  return fastest;
}

void ReportFmaPeak(int threads, Seconds budget, const std::string& isa) {
  if (isa != "best") cpu::UseInstructionSet(isa);
  constexpr int64_t kSteps = 200'000;  // About half a millisecond: long enough for the clock to settle.
  const auto work = [](int /*thread*/) { return cpu::RunAtPeak(kSteps); };
  const auto flops = static_cast<double>(threads * work(0));
  std::cout << R"({"isa": ")" << cpu::CurrentInstructionSet() << R"(", "gflops": )"
            << flops / FastestRun(threads, budget, work).count() / 1e9 << "}\n";
}

void ReportCopy(int threads, Seconds budget, size_t bytes) {
  const Tensor source = Tensor::Zeros({DType::kUInt8, {static_cast<int64_t>(bytes)}});
  Tensor destination = Tensor::Zeros(source.type());

  const Seconds fastest = FastestRun(threads, budget, [&](int thread) {
    const size_t begin = bytes * thread / threads;
    const size_t end = bytes * (thread + 1) / threads;
    std::memcpy(destination.bytes() + begin, source.bytes() + begin, end - begin);
  });
  std::cout << R"({"min_us": )" << fastest.count() * 1e6 << R"(, "read_plus_written_gb_per_s": )"
            << 2 * static_cast<double>(bytes) / fastest.count() / 1e9 << "}\n";
}

template <typename Number>
Number ParseAtLeast(Number least, const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || *end != '\0' || number < least)
    throw std::invalid_argument("'" + text + "' is not a number, or is too small");
  return number;
}

void Report(const std::vector<std::string>& arguments) {
  if (arguments.size() != 4) throw std::invalid_argument("four arguments are needed");
  const int threads = ParseAtLeast(1, arguments[1]);
  const Seconds budget(ParseAtLeast(0.0, arguments[2]));
  if (arguments[0] == "fma") return ReportFmaPeak(threads, budget, arguments[3]);
  if (arguments[0] == "copy") return ReportCopy(threads, budget, ParseAtLeast<size_t>(1, arguments[3]));
  throw std::invalid_argument("there is no limit named " + arguments[0]);
}

}  // namespace
}  // namespace scull::limits

int main(int argc, char** argv) {
  try {
    scull::limits::Report({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "machine_limits: " << error.what() << "\n" << scull::limits::kUsage;
    return 2;
  }
}
