#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "executor/compiled_plan.h"
#include "executor/passes/passes.h"
#include "framework/dataflow.h"
#include "framework/tensor_access.h"
#include "framework/text.h"

namespace scull::internal {
namespace {

struct ScheduledOp {
  size_t position;
  CheckedOp op;
  bool runs_kernel = false;
};

std::vector<ScheduledOp> CheckOps(const Block& block, const std::vector<size_t>& positions,
                                  const WarningHandler& on_warning) {
  std::vector<ScheduledOp> schedule;
  std::unordered_set<std::string> warnings;
  for (const size_t position : positions) {
    const Op& op = block.ops[position];
    schedule.push_back({position, Concerning(NameOp(position, op.type), [&] { return CheckOp(op); })});
    for (const std::string& name : schedule.back().op.unknown_attrs) {
      const std::string warning = Format("{} has no attribute {}; it is ignored", op.type, name);
      if (on_warning && warnings.insert(warning).second) on_warning(warning);
    }
  }
  return schedule;
}

// Unbinds the optional outputs that nothing reads, and finds the ops whose outputs' elements are needed.
// Returns the variables that are read at all.
std::unordered_set<std::string> TrimToDemand(std::vector<ScheduledOp>& schedule,
                                             const std::vector<std::string>& fetches) {
  std::unordered_set<std::string> read(fetches.begin(), fetches.end());
  std::unordered_set<std::string> elements_read = read;
  for (auto step = schedule.rbegin(); step != schedule.rend(); ++step) {
    CheckedOp& op = step->op;
    for (size_t slot = 0; slot < op.outputs.size(); ++slot) {
      for (std::string& name : op.outputs[slot]) {
        step->runs_kernel |= elements_read.contains(name);
        if (op.info->outputs[slot].Has(kOptional) && !read.contains(name)) name = kNoVariable;
      }
    }
    for (size_t slot = 0; slot < op.inputs.size(); ++slot) {
      const SlotInfo& info = op.info->inputs[slot];
      read.insert(op.inputs[slot].begin(), op.inputs[slot].end());
      if (info.Has(kReadByShapeRule) || (step->runs_kernel && !info.Has(kNoNeedBuffer))) {
        elements_read.insert(op.inputs[slot].begin(), op.inputs[slot].end());
      }
    }
  }
  return read;
}

// Gives each variable its place in CompiledPlan::values, as it is defined.
class ValueTable {
 public:
  ValueTable(CompiledPlan& plan, const Block& block, const TensorMap& parameters)
      : plan_(plan), block_(block), parameters_(parameters) {
    // Bound ops point into the list, so it must never move.
    plan.values.reserve(block.vars.size() + parameters.size());
  }

  Tensor* Define(const std::string& name, Tensor value = {}) {
    SCULL_CHECK(values_.emplace(name, plan_.values.size()).second, "'{}' is fed twice", name);
    return &plan_.values.emplace_back(std::move(value));
  }

  Tensor* Find(const std::string& name) {
    if (const auto found = values_.find(name); found != values_.end()) return &plan_.values[found->second];
    const auto var = block_.vars.find(name);
    SCULL_CHECK(var != block_.vars.end() && var->second.is_parameter,
                "variable '{}' is not a feed or a parameter, and no earlier op computes it", name);
    const auto stored = parameters_.find(name);
    SCULL_CHECK(stored != parameters_.end() && stored->second.type().known(), "parameter '{}' has no value",
                name);
    return Define(name, stored->second);
  }

 private:
  CompiledPlan& plan_;
  const Block& block_;
  const TensorMap& parameters_;
  std::unordered_map<std::string, ValueId> values_;
};

void ChooseKernel(Step& step, const PlanOptions& options) {
  step.kernels = FindKernels(step.op.info->type, options.device);
  SCULL_CHECK(!step.kernels.empty(), "this build has no {} kernel for it", options.device);
  if (options.reference_kernels) std::ranges::reverse(step.kernels);
  // After a shape of unknown rank, nothing is known. The session then chooses.
  if (step.bound.key_dtype() == DType::kUnknown) return;
  const KernelInfo& kernel = step.KernelFor(step.bound.key_dtype());
  step.kernels = {&kernel};
  if (kernel.prepare != nullptr) step.prepared = kernel.prepare(PrepareContext(step.bound));
}

enum class FeedSizes : uint8_t { kAsDeclared, kUnknown };

// `written` is the block as the user wrote it, and `program` what the passes made of it.
std::shared_ptr<CompiledPlan> Bind(const Block& written, const Program& program, const TensorMap& parameters,
                                   const PlanOptions& options, FeedSizes feed_sizes) {
  const Block& block = program.blocks[0];
  std::vector<ScheduledOp> schedule = CheckOps(block, FindNeededOps(program), nullptr);
  const std::unordered_set<std::string> read = TrimToDemand(schedule, program.fetches);

  auto plan = std::make_shared<CompiledPlan>();
  ValueTable values(*plan, block, parameters);
  for (const std::string& name : program.feeds) {
    if (!read.contains(name)) continue;
    TensorType type = plan->feed_types.emplace_back(block.vars.at(name).type);
    if (feed_sizes == FeedSizes::kUnknown) type.shape = Shape::Filled(type.shape.rank(), kUnknownSize);
    plan->feed_names.push_back(name);
    plan->feeds.push_back(plan->IdOf(values.Define(name, TensorAccess::WithoutMemory(std::move(type)))));
  }
  for (ScheduledOp& scheduled : schedule) {
    std::string name = NameOp(scheduled.position, written.ops[scheduled.position].type);
    BoundOp bound = Concerning(name, [&] {
      return BoundOp(
          scheduled.op, [&](const std::string& input) { return values.Find(input); },
          [&](const std::string& output) { return values.Define(output); });
    });
    Step& step = plan->steps.emplace_back(
        Step{std::move(name), std::move(scheduled.op), std::move(bound), scheduled.runs_kernel});
    try {
      step.bound.InferAtBuildTime();
      if (step.runs_kernel) ChooseKernel(step, options);
    } catch (const Error& error) {
      step.Blame(error, step.bound);
    }
  }
  for (const std::string& name : program.fetches) plan->fetches.push_back({plan->IdOf(values.Find(name))});
  return plan;
}

}  // namespace

const KernelInfo& Step::KernelFor(DType dtype) const {
  for (const KernelInfo* kernel : kernels) {
    if (kernel->FunctionFor(dtype) != nullptr) return *kernel;
  }
  Fail("{} is not supported; the dtype must be one of {}", dtype, Join(ListDTypes(kernels)));
}

void Step::Blame(const Error& error, const BoundOp& state) const {
  Fail("{}: {}{}", name, error.what(), state.DescribeInputs(op));
}

std::shared_ptr<const CompiledPlan> Compile(const Model& model, const PlanOptions& options) {
  const std::vector<std::string>& fetches = options.fetches.empty() ? model.program.fetches : options.fetches;
  Program program = model.program;
  program.fetches = fetches;
  const std::vector<size_t> positions = FindNeededOps(program);
  CheckSupported(program, positions);
  CheckOps(program.blocks[0], positions, options.on_warning);
  if (program.feeds.empty()) program.feeds = FindImpliedFeeds(program);
  AssignOnce(program);
  if (options.device == Device::kCpu && !options.reference_kernels) {
    Graph graph(program, positions, model.parameters);
    ShareRepeatedRows(graph);
    FuseEpilogues(graph);
  }

  std::shared_ptr<CompiledPlan> plan;
  try {
    plan = Bind(model.program.blocks[0], program, model.parameters, options, FeedSizes::kAsDeclared);
  } catch (const Error&) {
    // Declared sizes bind nobody, and Paddle declares some wrongly. A fault that lies elsewhere comes up
    // again.
    plan = Bind(model.program.blocks[0], program, model.parameters, options, FeedSizes::kUnknown);
  }
  plan->fetch_names = fetches;
  PlanMemory(*plan);
  return plan;
}

}  // namespace scull::internal
