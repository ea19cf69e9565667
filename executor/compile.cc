#include <unordered_set>

#include "executor/compiled_plan.h"
#include "executor/passes/passes.h"
#include "framework/dataflow.h"
#include "framework/device_stream.h"
#include "framework/text.h"

namespace scull::internal {
namespace {

void CheckOps(const Block& block, const std::vector<size_t>& positions, const WarningHandler& on_warning) {
  std::unordered_set<std::string> warnings;
  for (const size_t position : positions) {
    const Op& op = block.ops[position];
    const CheckedOp checked = Concerning(NameOp(position, op.type), [&] { return CheckOp(op); });
    for (const std::string& name : checked.unknown_attrs) {
      const std::string warning = Format("{} has no attribute {}; it is ignored", op.type, name);
      if (on_warning && warnings.insert(warning).second) on_warning(warning);
    }
  }
}

void RunPasses(Graph& graph, const PlanOptions& options) {
  if (options.device == Device::kCuda) {
    MeasureMasksOnDevice(graph);
  } else {
    KeepTableGradientsSparse(graph, /*only_if_lazy=*/options.reference_kernels);
  }
  RefuseLazyUpdates(graph);
  if (options.device == Device::kCpu && !options.reference_kernels) {
    ShareRepeatedRows(graph);
    FuseEpilogues(graph);
  }
}

}  // namespace

std::shared_ptr<const CompiledPlan> Compile(const Model& model, const PlanOptions& options,
                                            const std::vector<std::string>& states) {
  if (options.device == Device::kCuda) OpenDeviceStream();  // Says first of all if there is no GPU.
  const std::vector<std::string>& fetches = options.fetches.empty() ? model.program.fetches : options.fetches;
  Program program = model.program;
  program.fetches = fetches;
  program.fetches.insert(program.fetches.end(), states.begin(), states.end());
  const std::vector<size_t> positions = FindNeededOps(program);
  CheckSupported(program, positions);
  CheckOps(program.blocks[0], positions, options.on_warning);
  if (program.feeds.empty()) program.feeds = FindImpliedFeeds(program);
  program.feeds.insert(program.feeds.end(), states.begin(), states.end());
  AssignOnce(program);
  Graph graph(program, positions, model.parameters);
  RunPasses(graph, options);
  if (!states.empty()) GuardUpdates(graph);

  const auto plan = std::make_shared<CompiledPlan>();
  try {
    *plan = Bind(graph, model.parameters, options, states.size(), FeedSizes::kAsDeclared);
  } catch (const Error&) {
    // Declared sizes bind nobody, and Paddle declares some wrongly. A fault that lies elsewhere comes up
    // again.
    *plan = Bind(graph, model.parameters, options, states.size(), FeedSizes::kUnknown);
  }
  plan->fetch_names = fetches;
  PlanMemory(*plan);
  return plan;
}

}  // namespace scull::internal
