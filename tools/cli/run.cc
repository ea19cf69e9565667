#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "formats/extensions.h"
#include "framework/elements.h"
#include "framework/messages.h"
#include "scull/tensor_io.h"
#include "tools/cli/compare.h"
#include "tools/cli/destinations.h"
#include "tools/cli/dump.h"
#include "tools/cli/feeds.h"
#include "tools/cli/flags.h"
#include "tools/cli/output.h"

namespace scull::cli {
namespace {

constexpr int64_t kValuesShown = 8;

bool IsNpyPath(const std::string& path) { return internal::ExtensionOf(path) == ".npy"; }

const std::string& OnlyName(const TensorMap& outputs, const std::string& path) {
  SCULL_CHECK(outputs.size() == 1,
              "{}: an .npy file holds one array, but there are {} outputs; use .npz or --fetch", path,
              outputs.size());
  return outputs.begin()->first;
}

// Each difference, under the name of its output.
std::map<std::string, std::string> Compare(const TensorMap& outputs, const std::string& path) {
  const TensorMap expected =
      IsNpyPath(path) ? TensorMap{{OnlyName(outputs, path), LoadNpy(path)}} : LoadNpz(path);
  std::map<std::string, std::string> differences;
  for (const auto& [name, tensor] : outputs) {
    const auto want = expected.find(name);
    std::string difference = want == expected.end()
                                 ? "the file has no such array"
                                 : FindDifference(tensor, want->second, {FLAGS_rtol, FLAGS_atol});
    if (!difference.empty()) differences[name] = std::move(difference);
  }
  for (const auto& [name, tensor] : expected) {
    if (!outputs.contains(name) && ValuesOf("fetch").empty())
      differences[name] = "the model has no such output";
  }
  return differences;
}

struct Statistics {
  Number min = INFINITY;
  Number max = -INFINITY;
  Number mean = 0;
  int64_t numbers = 0;  // The elements that are not NaN, which the three above describe.
};

Statistics Measure(const Tensor& tensor) {
  Statistics statistics;
  for (int64_t index = 0; IsReal(tensor.dtype()) && index < tensor.size(); ++index) {
    const Number value = ReadElement(tensor, index);
    if (std::isnan(value)) continue;
    statistics = {std::min(statistics.min, value), std::max(statistics.max, value), statistics.mean + value,
                  statistics.numbers + 1};
  }
  statistics.mean /= static_cast<Number>(statistics.numbers);
  return statistics;
}

void PrintSummary(const std::string& name, const Tensor& tensor) {
  Print(Format("{}: {}\n", name, tensor.type()));
  if (tensor.size() == 0 || !IsReal(tensor.dtype())) return;
  const auto spell = [&](Number value) {
    return IsFloat(tensor.dtype()) ? fmt::format("{:.6g}", static_cast<double>(value)) : SpellNumber(value);
  };
  std::vector<std::string> values;
  for (int64_t index = 0; index < std::min(tensor.size(), kValuesShown); ++index)
    values.push_back(spell(ReadElement(tensor, index)));
  if (tensor.size() <= kValuesShown) return Print(Format("  {}\n", Join(values)));
  const Statistics statistics = Measure(tensor);
  const int64_t nans = tensor.size() - statistics.numbers;
  Print(fmt::format("  {}, ...\n  min {}, max {}, mean {:.6g}{}\n", Join(values), spell(statistics.min),
                    spell(statistics.max), static_cast<double>(statistics.mean),
                    nans > 0 ? Format(", and {} NaN", nans) : ""));
}

Json SummaryAsJson(const std::string& name, const Tensor& tensor) {
  const Statistics statistics = Measure(tensor);
  Json summary = DescribeVariable(name, tensor.type());
  summary["min"] = static_cast<double>(statistics.min);
  summary["max"] = static_cast<double>(statistics.max);
  summary["mean"] = static_cast<double>(statistics.mean);
  return summary;
}

void RequireNpz(const std::string& flag, std::string_view wanted) {
  if (IsGiven(flag) && !internal::FitsExtension(ValuesOf(flag).back(), ".npz"))
    throw UsageError(Format("--{} must name {}, not {}", flag, wanted, ValuesOf(flag).back()));
}

ExitStatus Run(const Operands& operands) {
  if (!IsNpyPath(FLAGS_out)) RequireNpz("out", "an .npz or .npy file");
  RequireNpz("dump", "an .npz file");
  LoadedModel model(ModelOperand(operands));
  std::vector<Tensor> fetched;
  const std::vector<Tensor> feeds = ReadFeeds(model);
  if (IsGiven("expect")) CountAsInput(FLAGS_expect);
  CheckOutputs({"out", "dump"});
  IsGiven("dump") ? RunAndDump(model, feeds, fetched, ValuesOf("dump").back()) : model.Run(feeds, fetched);
  const std::vector<std::string>& names = model.plan().fetch_names;
  TensorMap outputs;
  for (size_t i = 0; i < names.size(); ++i) outputs[names[i]] = fetched[i];

  const auto differences =
      FLAGS_expect.empty() ? std::map<std::string, std::string>() : Compare(outputs, FLAGS_expect);
  if (IsNpyPath(FLAGS_out)) {
    SaveNpy(outputs.at(OnlyName(outputs, FLAGS_out)), FLAGS_out);
  } else if (!FLAGS_out.empty()) {
    SaveNpz(outputs, FLAGS_out);
  }

  if (FLAGS_json) {
    Json report{{"outputs", Json::array()}};
    for (size_t i = 0; i < names.size(); ++i)
      report["outputs"].push_back(SummaryAsJson(names[i], fetched[i]));
    if (!FLAGS_expect.empty())
      report.update({{"matches", differences.empty()}, {"differences", differences}});
    PrintJson(report);
  } else if (!FLAGS_expect.empty()) {
    if (differences.empty()) Print(Format("all {} outputs match {}\n", outputs.size(), FLAGS_expect));
  } else if (FLAGS_out.empty()) {
    for (size_t i = 0; i < names.size(); ++i) PrintSummary(names[i], fetched[i]);
  }
  for (const auto& [name, difference] : differences)
    Complain(Format("'{}' does not match {}: {}", name, FLAGS_expect, difference));
  return differences.empty() ? kDone : kComparisonFailed;
}

}  // namespace

Command RunCommand() {
  return {"run",
          "MODEL --feed FILE [--out FILE] [--expect FILE]",
          "Runs a model once.\nThe outputs go to --out, an .npz file (or .npy, for one). Without it, a "
          "summary is printed.",
          "scull run trec_cnn --feed inputs.npz --out outputs.npz",
          WithModelFlags({"out", "expect", "rtol", "atol", "dump"}),
          Run};
}

}  // namespace scull::cli
