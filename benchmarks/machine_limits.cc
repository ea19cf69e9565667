// Measures what no kernel can beat on this machine: its rate of float32 multiply-adds, and a plain copy.
#include <hwy/aligned_allocator.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine_limits.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace scull::limits::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// One dependent chain of multiply-adds for each of kChain, all in registers. Returns the flops done.
template <size_t... kChain>
int64_t RunChains(int64_t steps, std::index_sequence<kChain...> /*chains*/) {
  const hn::ScalableTag<float> tag;
  volatile float opaque = 0.5F;  // Keeps the compiler from working out the result, or dropping it.
  const auto half = hn::Set(tag, opaque);
  std::array values{hn::Set(tag, opaque + kChain)...};
  // On Skylake, a short loop runs at half speed if its branch happens to cross a 32-byte boundary.
#pragma GCC unroll 16
  for (int64_t step = 0; step < steps; ++step)
    ((values[kChain] = hn::MulAdd(values[kChain], half, half)), ...);
  auto total = hn::Zero(tag);
  ((total = hn::Add(total, values[kChain])), ...);
  opaque = hn::GetLane(hn::SumOfLanes(tag, total));
  return 2 * steps * static_cast<int64_t>(sizeof...(kChain) * hn::Lanes(tag));
}

// Twelve chains hide the latency of two FMA units, and still fit in sixteen registers.
int64_t MultiplyAdd(int64_t steps) { return RunChains(steps, std::make_index_sequence<12>()); }

}  // namespace
}  // namespace scull::limits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::limits {
namespace {

HWY_EXPORT(MultiplyAdd);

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

// As the scull command spells it.
std::string NameOf(int64_t target) {
  if (target == HWY_AVX3) return "avx512";
  std::string name = hwy::TargetName(target);
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return name;
}

void ReportFmaPeak(int threads, Seconds budget, const std::string& isa) {
  const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  const auto target = isa == "best" ? targets.begin() : std::ranges::find(targets, isa, NameOf);
  if (target == targets.end()) throw std::invalid_argument("this processor has no instruction set " + isa);
  hwy::SetSupportedTargetsForTest(*target);

  constexpr int64_t kSteps = 200'000;  // About half a millisecond: long enough for the clock to settle.
  const auto work = [](int /*thread*/) { return HWY_DYNAMIC_DISPATCH(MultiplyAdd)(kSteps); };
  const auto flops = static_cast<double>(threads * work(0));
  std::cout << R"({"isa": ")" << NameOf(*target) << R"(", "gflops": )"
            << flops / FastestRun(threads, budget, work).count() / 1e9 << "}\n";
}

void ReportCopy(int threads, Seconds budget, size_t bytes) {
  const auto source = hwy::AllocateAligned<char>(bytes);
  const auto destination = hwy::AllocateAligned<char>(bytes);
  if (!source || !destination) throw std::invalid_argument("there is not that much memory");
  std::memset(source.get(), 1, bytes);  // Untouched pages would all be the same page of zeros.
  std::memset(destination.get(), 1, bytes);

  const Seconds fastest = FastestRun(threads, budget, [&](int thread) {
    const size_t begin = bytes * thread / threads;
    const size_t end = bytes * (thread + 1) / threads;
    std::memcpy(destination.get() + begin, source.get() + begin, end - begin);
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
  } catch (const std::invalid_argument& error) {
    std::cerr << "machine_limits: " << error.what() << "\n" << scull::limits::kUsage;
    return 2;
  }
}
#endif
