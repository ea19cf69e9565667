#include <nlohmann/json.hpp>
#include <numeric>

#include "formats/parameter_file.h"
#include "framework/dataflow.h"
#include "framework/device_stream.h"
#include "framework/registry.h"
#include "framework/text.h"
#include "scull/model_io.h"
#include "tools/cli/flags.h"
#include "tools/cli/output.h"

namespace scull::cli {
namespace {

using Variables = std::vector<std::pair<std::string, TensorType>>;

struct Findings {
  Variables feeds;
  Variables fetches;
  std::map<std::string, int64_t> ops;
  std::vector<std::string> unsupported;
  std::map<std::string, int64_t> on_cpu;  // The ops that the chosen device leaves to the CPU.
  std::vector<std::string> problems;
  internal::ParameterTypes parameters;
  int64_t parameter_elements = 0;
};

std::map<std::string, int64_t> CountOpsLeftToCpu(const Block& block) {
  std::map<std::string, int64_t> counts;
  for (const Op& op : block.ops) {
    const internal::OpInfo* info = internal::FindOp(op.type);
    if (info == nullptr) continue;
    const auto key = info->has_key_input() ? op.inputs.find(info->inputs[0].name) : op.inputs.end();
    const auto var =
        key == op.inputs.end() || key->second.empty() ? block.vars.end() : block.vars.find(key->second[0]);
    const DType dtype = var == block.vars.end() ? DType::kUnknown : var->second.type.dtype;
    if (internal::PlaceOp(op.type, dtype, ChosenDevice()) != ChosenDevice()) ++counts[op.type];
  }
  return counts;
}

Findings Examine(Program program) {
  Findings findings;
  if (!program.feeds.empty()) findings.ops["feed"] = std::ssize(program.feeds);
  if (!program.fetches.empty()) findings.ops["fetch"] = std::ssize(program.fetches);
  for (const Block& block : program.blocks) {
    for (const Op& op : block.ops) ++findings.ops[op.type];
  }
  findings.parameters = internal::ListParameters(program);
  for (const auto& [name, type] : findings.parameters)
    findings.parameter_elements += std::max<int64_t>(type.shape.Count(), 0);

  std::vector<size_t> all_ops(program.blocks[0].ops.size());
  std::iota(all_ops.begin(), all_ops.end(), 0);
  findings.unsupported = internal::FindUnsupportedTypes(program, all_ops);

  if (program.feeds.empty()) program.feeds = internal::FindImpliedFeeds(program);
  const std::vector<std::string> fetch_names = program.fetches;
  internal::AssignOnce(program);
  Block& block = program.blocks[0];
  for (const std::string& name : program.feeds) findings.feeds.emplace_back(name, block.vars[name].type);
  try {
    const std::vector<size_t> needed = fetch_names.empty() ? all_ops : internal::FindNeededOps(program);
    if (internal::FindUnsupportedTypes(program, needed).empty()) internal::InferTypes(program, needed);
  } catch (const Error& error) {
    findings.problems.emplace_back(error.what());
  }

  for (size_t i = 0; i < fetch_names.size(); ++i)
    findings.fetches.emplace_back(fetch_names[i], block.vars[program.fetches[i]].type);
  findings.on_cpu = CountOpsLeftToCpu(block);
  return findings;
}

Json AsJson(const Variables& variables) {
  Json list = Json::array();
  for (const auto& [name, type] : variables) list.push_back(DescribeVariable(name, type));
  return list;
}

void PrintVariables(std::string_view title, const Variables& variables) {
  Print(Format("{}\n", title));
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, type] : variables) rows.push_back({name, ToString(type)});
  PrintTable(rows.empty() ? decltype(rows){{"none"}} : rows);
}

void PrintFindings(const Findings& findings) {
  PrintVariables("feeds", findings.feeds);
  PrintVariables("fetches", findings.fetches);
  Print(Format("parameters\n  {} tensors with {} elements\nops\n", findings.parameters.size(),
               findings.parameter_elements));
  std::vector<std::vector<std::string>> rows;
  rows.reserve(findings.ops.size());
  for (const auto& [type, count] : findings.ops) {
    rows.push_back({type, std::to_string(count)});
    if (std::ranges::count(findings.unsupported, type) > 0) rows.back().emplace_back("unsupported");
    if (findings.on_cpu.contains(type))
      rows.back().push_back(Format("{} on the CPU, between copies", findings.on_cpu.at(type)));
  }
  PrintTable(rows);
  if (ChosenDevice() == Device::kCuda && findings.on_cpu.empty() && findings.unsupported.empty())
    Print("every op runs on the GPU\n");
  if (!findings.unsupported.empty())
    Print(Format("cannot run: unsupported op types: {}\n", Join(findings.unsupported)));
  for (const std::string& problem : findings.problems) Print(Format("cannot run: {}\n", problem));
}

ExitStatus Inspect(const Operands& operands) {
  if (ChosenDevice() == Device::kCuda) internal::LoadCudaBackend();
  const Findings findings = Examine(LoadProgram(ModelOperand(operands)));
  if (FLAGS_json) {
    PrintJson({{"feeds", AsJson(findings.feeds)},
               {"fetches", AsJson(findings.fetches)},
               {"ops", findings.ops},
               {"unsupported", findings.unsupported},
               {"on_cpu", findings.on_cpu},
               {"problems", findings.problems},
               {"parameters",
                {{"tensors", findings.parameters.size()}, {"elements", findings.parameter_elements}}}});
  } else {
    PrintFindings(findings);
  }
  return kDone;
}

}  // namespace

Command InspectCommand() {
  return {"inspect",
          "MODEL",
          "Shows a model's feeds, fetches and ops.\nIt works on a program that cannot run, and without its "
          "weights.",
          "scull inspect trec_cnn --json",
          {},
          Inspect};
}

}  // namespace scull::cli
