#include <algorithm>
#include <optional>
#include <unordered_map>

#include "executor/block_runner.h"
#include "framework/blocks.h"
#include "framework/tensor_access.h"
#include "framework/text.h"

namespace scull::internal {
namespace {

// Gives each variable its place in CompiledPlan::values, and each op its step.
class Binder {
 public:
  Binder(Graph& graph, Schedule& schedule, const PlanOptions& options, const Tuning& tuning,
         CompiledPlan& plan)
      : graph_(graph), reads_left_(schedule.reads), options_(options), tuning_(tuning), plan_(plan) {
    size_t variables = reads_left_.size() + tuning.states.size();
    for (const ScheduledOp& op : schedule.ops) {
      for (const std::vector<std::string>& slot : op.op.outputs) variables += slot.size();
    }
    // Bound ops point into the list, so it must never move. A variable may have a copy on each device.
    plan.values.reserve((options.device == Device::kCpu ? 2 : 3) * variables);
    plan.steps.reserve(schedule.ops.size());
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
    return variable.constant != nullptr ? ReadOn(Device::kCpu, name, "") : variable.first;
  }

  void AddOp(ScheduledOp op, const Node& node) {
    Device device = Device::kCpu;
    std::vector<Tensor*> lent;
    const auto find_input = [&](const SlotInfo& slot, const std::string& name) {
      if (slot.Has(kOnlyPrepared)) return lent.emplace_back(Lend(name));
      if (!slot.NeedsElements(op.runs_kernel)) return Find(name).first;
      return ReadOn(slot.DeviceFor(device), name, op.name);
    };
    const auto define_output = [&](const SlotInfo& slot, const std::string& name) {
      return Define(name, RunsBlock(node) ? graph_.TypeOf(name) : TensorType(), slot.DeviceFor(device));
    };
    BoundOp bound = Concerning(op.name, [&] {
      const std::string* key = op.op.key_input();
      device = PlaceOp(op.op.info->type, key ? Find(*key).first->dtype() : DType::kUnknown, options_.device);
      return BoundOp(op.op, find_input, define_output);
    });
    Step& step = AddStep({std::move(op), std::move(bound)}, device, /*must_prepare=*/!lent.empty());
    if (RunsBlock(node))
      step.block = Concerning(step.name, [&] { return CompileBlock(graph_, node, options_, tuning_); });
    for (Tensor* value : lent) TensorAccess::SetMemory(*value, nullptr);
    // Weights that have been packed are freed at once, so that the two forms of a model never add up.
    for (const std::vector<std::string>& slot : step.op.inputs) {
      for (const std::string& name : slot) {
        if (--reads_left_.at(name) == 0) graph_.constants().erase(name);
      }
    }
  }

 private:
  struct Variable {
    Tensor*& On(Device device) { return copies[static_cast<size_t>(device)]; }

    Tensor* first;  // Of a constant, only the type.
    const Tensor* constant = nullptr;
    std::array<Tensor*, 2> copies{};
  };

  Tensor* NewValue(TensorType type, Device device) {
    Tensor& value = plan_.values.emplace_back(TensorAccess::WithoutMemory(std::move(type)));
    TensorAccess::SetDevice(value, device);
    return &value;
  }

  Variable& Find(const std::string& name) {
    if (const auto found = variables_.find(name); found != variables_.end()) return found->second;
    if (const Tensor* constant = graph_.Constant(name))
      return variables_[name] = {NewValue(constant->type(), Device::kCpu), constant};
    SCULL_CHECK(!graph_.program().blocks[0].vars.at(name).is_parameter, "parameter '{}' has no value", name);
    Fail("variable '{}' is not a feed or a parameter, and no earlier op computes it", name);
  }

  // A constant with elements that it has only until the step is prepared.
  Tensor* Lend(const std::string& name) {
    const Variable& variable = Find(name);
    TensorAccess::SetMemory(*variable.first, variable.constant->bytes());
    return variable.first;
  }

  Tensor* ReadOn(Device device, const std::string& name, const std::string& reader) {
    Variable& variable = Find(name);
    Tensor*& value = variable.On(device);
    if (value != nullptr) return value;
    if (variable.constant != nullptr)
      return value = &plan_.values.emplace_back(variable.constant->To(device));
    value = NewValue({}, device);
    ScheduledOp transfer{reader, CheckOp({"private_transfer", {{"X", {name}}}, {{"Out", {name}}}}), true};
    const BoundOp bound(
        transfer.op, [&](const SlotInfo&, const std::string&) { return variable.first; },
        [&](const SlotInfo&, const std::string&) { return value; });
    AddStep({std::move(transfer), bound}, Device::kCuda, /*must_prepare=*/false);
    return value;
  }

  Step& AddStep(Step added, Device device, bool must_prepare) {
    Step& step = plan_.steps.emplace_back(std::move(added));
    try {
      const bool is_inferred = step.bound.InferAtBuildTime();
      if (step.runs_kernel) ChooseKernel(step, device, is_inferred || must_prepare);
    } catch (const Error& error) {
      Blame(error, plan_, plan_.steps.size() - 1, plan_.values);
    }
    return step;
  }

  void ChooseKernel(Step& step, Device device, bool can_prepare) const {
    step.kernels = FindKernels(step.op.info->type, device);
    SCULL_CHECK(!step.kernels.empty(), "this build has no {} kernel for it", device);
    if (options_.reference_kernels) std::ranges::reverse(step.kernels);
    // After a shape of unknown rank, nothing is known. The session then chooses.
    const DType dtype = step.bound.key_dtype();
    if (dtype != DType::kUnknown) step.kernels.assign(1, &step.KernelFor(dtype));
    if (dtype == DType::kUnknown || !can_prepare) {
      step.late = std::make_shared<LatePreparation>();
    } else if (const PrepareFunction prepare = step.kernels[0]->prepare) {
      step.prepared = prepare(PrepareContext(step.bound));
    }
  }

  Graph& graph_;
  std::unordered_map<std::string, int>& reads_left_;
  const PlanOptions& options_;
  const Tuning& tuning_;
  CompiledPlan& plan_;
  std::unordered_map<std::string, Variable> variables_;
};

}  // namespace

void Bind(Graph& graph, const PlanOptions& options, const Tuning& tuning, CompiledPlan& plan) {
  const BufferRecycler recycler;  // Weights are packed into the memory of those that were packed before.
  Schedule schedule = TrimToDemand(graph);
  Binder binder(graph, schedule, options, tuning, plan);

  // A plan for the CPU brings its feeds there before it runs.
  const auto feed_device = options.device == Device::kCpu ? std::optional(Device::kCpu) : std::nullopt;
  const std::vector<std::string> feeds = std::exchange(plan.feed_names, {});
  const std::vector<TensorType> declared = std::exchange(plan.feed_types, {});
  for (size_t i = 0; i < feeds.size(); ++i) {
    if (!schedule.reads.contains(feeds[i])) continue;
    plan.feed_names.push_back(feeds[i]);
    plan.feed_types.push_back(declared[i]);
    plan.feeds.push_back(plan.IdOf(binder.Define(feeds[i], graph.TypeOf(feeds[i]), feed_device)));
  }
  for (const std::string& name : tuning.states)
    plan.states.push_back({plan.IdOf(binder.Define(name, graph.TypeOf(name), options.device)), 0});

  for (size_t i = 0; i < schedule.ops.size(); ++i)
    binder.AddOp(std::move(schedule.ops[i]), *schedule.nodes[i]);

  auto fetch = graph.program().fetches.begin();
  while (plan.fetches.size() < plan.fetch_names.size())
    plan.fetches.push_back({plan.IdOf(binder.Read(*fetch++))});
  for (State& state : plan.states) state.after = plan.IdOf(binder.Read(*fetch++));
}

}  // namespace scull::internal
