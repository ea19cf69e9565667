#include <fmt/format.h>

#include <chrono>
#include <fstream>
#include <nlohmann/json.hpp>

#include "kernels/cpu/simd/instruction_sets.h"
#include "tools/cli/feeds.h"
#include "tools/cli/flags.h"
#include "tools/cli/output.h"

namespace scull::cli {
namespace {

using Clock = std::chrono::steady_clock;

double MicrosecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

// Keeps evenly spaced samples, so that millions of runs do not show up in the peak memory.
class Timings {
 public:
  Timings() { samples_.reserve(kMostSamples); }

  void Add(double microseconds) {
    fastest_ = count_ == 0 ? microseconds : std::min(fastest_, microseconds);
    if (samples_.size() == kMostSamples) {
      for (size_t i = 0; i < kMostSamples / 2; ++i) samples_[i] = samples_[2 * i];
      samples_.resize(kMostSamples / 2);
      spacing_ *= 2;
    }
    if (count_++ % spacing_ == 0) samples_.push_back(microseconds);
  }

  int64_t count() const { return count_; }
  double fastest() const { return fastest_; }
  double Percentile(size_t percent) {
    std::ranges::sort(samples_);
    return samples_[samples_.size() * percent / 100];
  }

 private:
  static constexpr size_t kMostSamples = 1 << 14;

  std::vector<double> samples_;
  int64_t count_ = 0;
  int64_t spacing_ = 1;
  double fastest_ = 0;
};

// getrusage would not do: its peak starts at that of the process that started this one.
int64_t PeakResidentBytes() {
  std::ifstream status("/proc/self/status");
  int64_t kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kilobytes;
  }
  return kilobytes * 1024;
}

ExitStatus Bench(const Operands& operands) {
  auto start = Clock::now();
  LoadedModel model(ModelOperand(operands));
  const double load = MicrosecondsSince(start);

  const std::vector<Tensor> feeds = ReadFeeds(model);
  std::vector<Tensor> fetches;
  const auto time_one_run = [&] {
    const auto before = Clock::now();
    model.Run(feeds, fetches);
    return MicrosecondsSince(before);
  };
  const double first_run = time_one_run();
  Timings timings;
  for (start = Clock::now(); timings.count() < 2 || MicrosecondsSince(start) < FLAGS_seconds * 1e6;)
    timings.Add(time_one_run());

  const double median = timings.Percentile(50);
  const double p99 = timings.Percentile(99);
  if (FLAGS_json) {
    PrintJson({{"min_us", timings.fastest()},
               {"median_us", median},
               {"p99_us", p99},
               {"runs", timings.count()},
               {"load_us", load},
               {"first_run_us", first_run},
               {"peak_rss_bytes", PeakResidentBytes()},
               {"threads", model.threads()},
               {"isa", cpu::CurrentInstructionSet()}});
    return kDone;
  }
  const auto time = [](double us) {
    return us < 1000 ? fmt::format("{:.2f} us", us) : fmt::format("{:.3f} ms", us / 1000);
  };
  Print(Format("{} runs on {} thread{} with {}\n", timings.count(), model.threads(),
               model.threads() == 1 ? "" : "s", cpu::CurrentInstructionSet()));
  PrintTable({{"fastest", time(timings.fastest())},
              {"median", time(median)},
              {"99th percentile", time(p99)},
              {"load", time(load)},
              {"first run", time(first_run)},
              {"peak memory", fmt::format("{:.1f} MB", static_cast<double>(PeakResidentBytes()) / 1e6)}});
  return kDone;
}

}  // namespace

Command BenchCommand() {
  return {"bench",
          "MODEL --feed FILE [--seconds S]",
          "Times a model.\nEvery timed run does all the work that depends on the feeds; reading their files "
          "is not timed.",
          "scull bench trec_cnn --feed inputs.npz --seconds 2 --threads 1",
          {"feed", "fetch", "seconds", "params", "seed", "reference", "isa"},
          Bench};
}

}  // namespace scull::cli
