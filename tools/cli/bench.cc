#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "framework/device_stream.h"
#include "kernels/cpu/simd/instruction_sets.h"
#include "tools/cli/feeds.h"
#include "tools/cli/flags.h"
#include "tools/cli/output.h"
#include "tools/cli/stopwatch.h"

namespace scull::cli {
namespace {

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

// A run ends when its results are complete, on a GPU too, so the host's clock serves for both devices.
Json TimeRuns(LoadedModel& model, const std::vector<Tensor>& feeds, double seconds) {
  std::vector<Tensor> fetches;
  const auto time_one_run = [&] {
    const Stopwatch watch;
    model.Run(feeds, fetches);
    return watch.microseconds();
  };
  const double first_run = time_one_run();
  Timings timings;
  for (const Stopwatch watch; timings.count() < 2 || watch.microseconds() < seconds * 1e6;)
    timings.Add(time_one_run());
  return {{"min_us", timings.fastest()},
          {"median_us", timings.Percentile(50)},
          {"p99_us", timings.Percentile(99)},
          {"runs", timings.count()},
          {"first_run_us", first_run}};
}

std::string SpellTime(double us) {
  return us < 1000 ? fmt::format("{:.2f} us", us) : fmt::format("{:.3f} ms", us / 1000);
}

void PrintFigures(const Json& figures) {
  const bool on_gpu = figures.contains("on_device");
  const int threads = figures["threads"];
  Print(on_gpu
            ? Format("{} runs on {}\n", figures["runs"].get<int64_t>(), figures["device"].get<std::string>())
            : Format("{} runs on {} thread{} with {}\n", figures["runs"].get<int64_t>(), threads,
                     threads == 1 ? "" : "s", figures["isa"].get<std::string>()));
  std::vector<std::vector<std::string>> rows;
  if (on_gpu) rows.push_back({"", "with copies", "without"});
  for (const auto& [title, key] :
       {std::pair{"fastest", "min_us"}, {"median", "median_us"}, {"99th percentile", "p99_us"}}) {
    rows.push_back({title, SpellTime(figures[key]), on_gpu ? SpellTime(figures["on_device"][key]) : ""});
  }
  rows.push_back({"load", SpellTime(figures["load_us"])});
  rows.push_back({"first run", SpellTime(figures["first_run_us"])});
  rows.push_back({"peak memory", fmt::format("{:.1f} MB", figures["peak_rss_bytes"].get<double>() / 1e6)});
  PrintTable(rows);
}

ExitStatus Bench(const Operands& operands) {
  const Stopwatch watch;
  LoadedModel model(ModelOperand(operands));
  const double load = watch.microseconds();

  std::vector<Tensor> feeds = ReadFeeds(model);
  const bool on_gpu = ChosenDevice() == Device::kCuda;
  const double seconds = on_gpu ? FLAGS_seconds / 2 : FLAGS_seconds;
  Json figures = TimeRuns(model, feeds, seconds);
  if (on_gpu) {
    for (Tensor& feed : feeds) feed = feed.To(Device::kCuda);
    model.FetchTo(Device::kCuda);
    figures["on_device"] = TimeRuns(model, feeds, seconds);
  }
  figures.update({{"load_us", load},
                  {"peak_rss_bytes", PeakResidentBytes()},
                  {"threads", ChosenThreads()},
                  {"isa", cpu::CurrentInstructionSet()},
                  {"device", on_gpu ? internal::OpenDeviceStream()->DeviceName() : "cpu"}});
  FLAGS_json ? PrintJson(figures) : PrintFigures(figures);
  return kDone;
}

}  // namespace

Command BenchCommand() {
  return {"bench",
          "MODEL --feed FILE [--seconds S]",
          "Times a model.\nEvery timed run does all the work that depends on the feeds; reading their files "
          "is not timed.",
          "scull bench trec_cnn --feed inputs.npz --seconds 2 --threads 1",
          WithModelFlags({"seconds"}),
          Bench};
}

}  // namespace scull::cli
