#include <algorithm>
#include <optional>
#include <unordered_map>

#include "executor/compiled_plan.h"
#include "framework/tensor_access.h"
#include "framework/text.h"

namespace scull::internal {
namespace {

// Gives each variable its place in CompiledPlan::values, and each op its step.
class Binder {
 public:
  Binder(const Block& block, const TensorMap& parameters, const PlanOptions& options, CompiledPlan& plan)
      : block_(block), parameters_(parameters), options_(options), plan_(plan) {
    // Bound ops point into the list, so it must never move. A variable may have a copy on each device.
    plan.values.reserve((options.device == Device::kCpu ? 2 : 3) * block.vars.size());
  }

  // Without a device, only the run tells where the value lies.
  Tensor* Define(const std::string& name, TensorType type, std::optional<Device> device) {
    Tensor* value = NewValue(std::move(type), device.value_or(Device::kCpu));
    const auto [variable, is_new] = variables_.try_emplace(name, Variable{value});
    SCULL_CHECK(is_new, "'{}' is fed twice", name);
    if (device) variable->second.On(*device) = value;
    return value;
  }

  // The variable with its elements, wherever they lie.
  Tensor* Read(const std::string& name) {
    const Variable& variable = Find(name);
    return variable.stored != nullptr ? ReadOn(Device::kCpu, name, "") : variable.first;
  }

  Tensor* ReadOn(Device device, const std::string& name, const std::string& reader) {
    Variable& variable = Find(name);
    Tensor*& value = variable.On(device);
    if (value != nullptr) return value;
    if (variable.stored != nullptr) return value = &plan_.values.emplace_back(variable.stored->To(device));
    value = NewValue({}, device);
    ScheduledOp transfer{reader, CheckOp({"private_transfer", {{"X", {name}}}, {{"Out", {name}}}}), true};
    const BoundOp bound(
        transfer.op, [&](const SlotInfo&, const std::string&) { return variable.first; },
        [&](const SlotInfo&, const std::string&) { return value; });
    AddStep({std::move(transfer), bound}, Device::kCuda);
    return value;
  }

  void AddOp(ScheduledOp op) {
    Device device = Device::kCpu;
    const auto find_input = [&](const SlotInfo& slot, const std::string& name) {
      if (!slot.NeedsElements(op.runs_kernel)) return Find(name).first;
      return ReadOn(slot.DeviceFor(device), name, op.name);
    };
    const auto define_output = [&](const SlotInfo& slot, const std::string& name) {
      return Define(name, {}, slot.DeviceFor(device));
    };
    BoundOp bound = Concerning(op.name, [&] {
      const std::string* key = op.op.key_input();
      device = PlaceOp(op.op.info->type, key ? Find(*key).first->dtype() : DType::kUnknown, options_.device);
      return BoundOp(op.op, find_input, define_output);
    });
    AddStep({std::move(op), std::move(bound)}, device);
  }

 private:
  struct Variable {
    Tensor*& On(Device device) { return copies[static_cast<size_t>(device)]; }

    Tensor* first;                   // Of a parameter, only the type.
    const Tensor* stored = nullptr;  // The value of a parameter.
    std::array<Tensor*, 2> copies{};
  };

  Tensor* NewValue(TensorType type, Device device) {
    Tensor& value = plan_.values.emplace_back(TensorAccess::WithoutMemory(std::move(type)));
    TensorAccess::SetDevice(value, device);
    return &value;
  }

  Variable& Find(const std::string& name) {
    if (const auto found = variables_.find(name); found != variables_.end()) return found->second;
    const auto var = block_.vars.find(name);
    SCULL_CHECK(var != block_.vars.end() && var->second.is_parameter,
                "variable '{}' is not a feed or a parameter, and no earlier op computes it", name);
    const auto stored = parameters_.find(name);
    SCULL_CHECK(stored != parameters_.end() && stored->second.type().known(), "parameter '{}' has no value",
                name);
    return variables_[name] = {NewValue(stored->second.type(), Device::kCpu), &stored->second};
  }

  void AddStep(Step step, Device device) {
    try {
      step.bound.InferAtBuildTime();
      if (step.runs_kernel) ChooseKernel(step, device);
    } catch (const Error& error) {
      step.Blame(error, step.bound);
    }
    plan_.steps.push_back(std::move(step));
  }

  void ChooseKernel(Step& step, Device device) const {
    step.kernels = FindKernels(step.op.info->type, device);
    SCULL_CHECK(!step.kernels.empty(), "this build has no {} kernel for it", device);
    if (options_.reference_kernels) std::ranges::reverse(step.kernels);
    // After a shape of unknown rank, nothing is known. The session then chooses.
    if (step.bound.key_dtype() == DType::kUnknown) return;
    const KernelInfo& kernel = step.KernelFor(step.bound.key_dtype());
    step.kernels = {&kernel};
    if (kernel.prepare != nullptr) step.prepared = kernel.prepare(PrepareContext(step.bound));
  }

  const Block& block_;
  const TensorMap& parameters_;
  const PlanOptions& options_;
  CompiledPlan& plan_;
  std::unordered_map<std::string, Variable> variables_;
};

}  // namespace

CompiledPlan Bind(const Graph& graph, const TensorMap& parameters, const PlanOptions& options,
                  size_t state_count, FeedSizes feed_sizes) {
  const Program& program = graph.program();
  const std::span feeds(program.feeds.begin(), program.feeds.size() - state_count);
  const std::span fetches(program.fetches.begin(), program.fetches.size() - state_count);
  Schedule schedule = TrimToDemand(graph);
  CompiledPlan plan;
  plan.device = options.device;
  Binder binder(program.blocks[0], parameters, options, plan);

  // A plan for the CPU brings its feeds there before it runs.
  const auto feed_device = options.device == Device::kCpu ? std::optional(Device::kCpu) : std::nullopt;
  for (const std::string& name : feeds) {
    if (!schedule.read.contains(name)) continue;
    TensorType type = plan.feed_types.emplace_back(program.blocks[0].vars.at(name).type);
    if (feed_sizes == FeedSizes::kUnknown) type.shape = Shape::Filled(type.shape.rank(), kUnknownSize);
    plan.feed_names.push_back(name);
    plan.feeds.push_back(plan.IdOf(binder.Define(name, std::move(type), feed_device)));
  }
  for (const std::string& name : std::span(program.feeds).last(state_count))
    plan.states.push_back({plan.IdOf(binder.Define(name, parameters.at(name).type(), options.device)), 0});

  for (ScheduledOp& op : schedule.ops) binder.AddOp(std::move(op));

  for (const std::string& name : fetches) plan.fetches.push_back({plan.IdOf(binder.Read(name))});
  for (size_t i = 0; i < state_count; ++i)
    plan.states[i].after = plan.IdOf(binder.Read(program.fetches[fetches.size() + i]));
  return plan;
}

}  // namespace scull::internal
