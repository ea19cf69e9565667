#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "formats/output_file.h"
#include "framework/cost.h"
#include "framework/messages.h"
#include "tools/cli/destinations.h"
#include "tools/cli/feeds.h"
#include "tools/cli/flags.h"
#include "tools/cli/live_bytes.h"
#include "tools/cli/machine_limits.h"
#include "tools/cli/output.h"
#include "tools/cli/stopwatch.h"

namespace scull::cli {
namespace {

struct Entry {
  std::string origin;
  std::string type;  // What the passes made of it.
  std::string shapes;
  internal::Cost cost;
  double fastest_us = INFINITY;
  int64_t calls = 1;  // In a loop, the cost and the time are those of all its rounds.

  double gflops() const { return cost.flops / fastest_us / 1e3; }
  double gb_per_s() const { return cost.bytes / fastest_us / 1e3; }
};

struct Call {
  size_t entry;
  double end_us = 0;
};

struct Profile {
  std::vector<Entry> entries;  // Of the steps that ran.
  std::vector<Call> calls;     // In the fastest run.
  int64_t runs = 0;
  int64_t live_bytes = 0;
};

std::string SpellShapes(std::span<Tensor* const> tensors, size_t most) {
  std::vector<std::string> shapes;
  for (const Tensor* tensor : tensors) {
    if (tensor != nullptr && shapes.size() < most) shapes.push_back(ToString(tensor->shape()));
  }
  return Join(shapes, " ");
}

Entry Describe(const internal::Step& step, internal::BoundOp& op) {
  const bool works = step.work == internal::Step::Work::kKernel;
  return {ToString(step.origin), op.type(),
          Format("{} to {}", SpellShapes(op.inputs.all(), 2), SpellShapes(op.outputs.all(), 1)),
          works ? internal::EstimateCost(op).value_or(internal::Cost()) : internal::Cost()};
}

Profile Measure(LoadedModel& model, const std::vector<Tensor>& feeds) {
  constexpr size_t kNoEntry = SIZE_MAX;
  Profile profile;
  profile.live_bytes = MeasureLiveBytes(model, feeds);
  std::vector<Tensor> fetches;
  std::vector<size_t> entry_of(model.plan().steps.size(), kNoEntry);
  model.Observe([&](size_t step, internal::BoundOp& op) {
    Entry described = Describe(model.plan().steps[step], op);
    if (entry_of[step] == kNoEntry) {
      entry_of[step] = profile.entries.size();
      return profile.entries.push_back(std::move(described));
    }
    Entry& entry = profile.entries[entry_of[step]];
    entry.cost = {entry.cost.flops + described.cost.flops, entry.cost.bytes + described.cost.bytes};
    ++entry.calls;
  });
  model.Run(feeds, fetches);

  std::vector<Call> calls;
  Stopwatch watch;
  model.Observe([&](size_t step, const internal::BoundOp& /*op*/) {
    if (entry_of[step] != kNoEntry) calls.push_back({entry_of[step], watch.microseconds()});
  });
  for (const Stopwatch total; profile.runs < 2 || total.microseconds() < FLAGS_seconds * 1e6;
       ++profile.runs) {
    calls.clear();
    watch = {};
    model.Run(feeds, fetches);
    std::vector<double> spent(profile.entries.size());
    for (double start = 0; const Call& call : calls)
      spent[call.entry] += call.end_us - std::exchange(start, call.end_us);
    for (size_t i = 0; i < spent.size(); ++i)
      profile.entries[i].fastest_us = std::min(profile.entries[i].fastest_us, spent[i]);
    if (profile.calls.empty() || (!calls.empty() && calls.back().end_us < profile.calls.back().end_us))
      profile.calls = calls;
  }
  model.Observe(nullptr);
  return profile;
}

Json AsJson(const Entry& entry) {
  return {{"op", entry.origin},       {"type", entry.type},           {"shapes", entry.shapes},
          {"us", entry.fastest_us},   {"flops", entry.cost.flops},    {"bytes", entry.cost.bytes},
          {"gflops", entry.gflops()}, {"gb_per_s", entry.gb_per_s()}, {"calls", entry.calls}};
}

// Chrome's trace events, which Perfetto reads.
void WriteTrace(const Profile& profile, const std::string& path) {
  Json events = Json::array();
  for (double start = 0; const Call& call : profile.calls) {
    events.push_back({{"name", profile.entries[call.entry].type},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", start},
                      {"dur", call.end_us - start},
                      {"args", AsJson(profile.entries[call.entry])}});
    start = call.end_us;
  }
  internal::WriteFile(path, [&](std::ostream& out) { out << SpellJson({{"traceEvents", events}}); });
}

std::vector<Entry> SumByType(const std::vector<Entry>& entries) {
  std::map<std::string, std::pair<Entry, int>> sums;
  for (const Entry& entry : entries) {
    auto& [sum, count] = sums.try_emplace(entry.type, Entry{"", entry.type, "", {}, 0}, 0).first->second;
    sum.fastest_us += entry.fastest_us;
    sum.cost = {sum.cost.flops + entry.cost.flops, sum.cost.bytes + entry.cost.bytes};
    sum.origin = std::to_string(++count);
  }
  std::vector<Entry> list;
  list.reserve(sums.size());
  for (const auto& [type, sum] : sums) list.push_back(sum.first);
  return list;
}

void PrintEntries(const char* first_title, const std::vector<Entry>& entries, double total_us,
                  const MachineLimits& limits) {
  std::vector<std::vector<std::string>> rows{
      {first_title, "runs as", "us", "share", "GFLOP/s", "of peak", "GB/s", "of memory"}};
  const auto percent = [](double share) { return fmt::format("{:.0f}%", 100 * share); };
  for (const Entry& entry : entries) {
    rows.push_back({entry.origin, entry.type, fmt::format("{:.1f}", entry.fastest_us),
                    percent(entry.fastest_us / total_us), fmt::format("{:.1f}", entry.gflops()),
                    percent(entry.gflops() / limits.gflops), fmt::format("{:.1f}", entry.gb_per_s()),
                    percent(entry.gb_per_s() / limits.gb_per_s), entry.shapes});
  }
  PrintTable(rows);
}

void PrintProfile(const Profile& profile, const MachineLimits& limits) {
  constexpr size_t kSlowestShown = 20;
  double total_us = 0;
  for (const Entry& entry : profile.entries) total_us += entry.fastest_us;
  Print(fmt::format(
      "{} steps take {:.1f} us, each at its fastest in {} runs; at most {:.1f} MB of values are alive at "
      "once\n"
      "this processor, on {} threads: a peak of {:.0f} GFLOP/s, and {:.1f} GB/s from and to memory\n\n",
      profile.entries.size(), total_us, profile.runs, static_cast<double>(profile.live_bytes) / 1e6,
      ChosenThreads(), limits.gflops, limits.gb_per_s));
  const auto slowest_first = [](std::vector<Entry> entries, size_t most) {
    std::ranges::sort(entries, std::greater(), &Entry::fastest_us);
    entries.resize(std::min(entries.size(), most));
    return entries;
  };
  PrintEntries("step", FLAGS_verbose ? profile.entries : slowest_first(profile.entries, kSlowestShown),
               total_us, limits);
  Print("\n");
  PrintEntries("steps", slowest_first(SumByType(profile.entries), SIZE_MAX), total_us, limits);
}

ExitStatus RunProfile(const Operands& operands) {
  LoadedModel model(ModelOperand(operands));
  const std::vector<Tensor> feeds = ReadFeeds(model);
  CheckOutputs({"trace"});
  const Profile profile = Measure(model, feeds);
  const MachineLimits limits =
      Concerning("measuring this machine", [] { return MeasureMachineLimits(ChosenThreads()); });
  if (IsGiven("trace")) WriteTrace(profile, ValuesOf("trace").back());
  if (!FLAGS_json) {
    PrintProfile(profile, limits);
    return kDone;
  }
  Json steps = Json::array();
  for (const Entry& entry : profile.entries) steps.push_back(AsJson(entry));
  PrintJson({{"runs", profile.runs},
             {"threads", ChosenThreads()},
             {"live_bytes", profile.live_bytes},
             {"limits", {{"gflops", limits.gflops}, {"gb_per_s", limits.gb_per_s}}},
             {"steps", steps}});
  return kDone;
}

}  // namespace

Command ProfileCommand() {
  return {"profile",
          "MODEL --feed FILE [--trace FILE]",
          "Shows where a model spends its time.\nEach step's time, GFLOP/s and GB/s stand beside the "
          "processor's limits.",
          "scull profile ocr_model --feed inputs.npz --threads 1 --trace trace.json",
          WithModelFlags({"seconds", "trace", "verbose"}),
          RunProfile};
}

}  // namespace scull::cli
