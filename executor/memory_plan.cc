#include <map>
#include <numeric>

#include "executor/compiled_plan.h"

namespace scull::internal {
namespace {

// Their first output has the elements of their first input.
constexpr auto kViews =
    std::to_array<std::string_view>({"assign", "flatten", "flatten2", "flatten_contiguous_range", "reshape",
                                     "reshape2", "squeeze", "squeeze2", "unsqueeze", "unsqueeze2"});

// Their CPU kernels read each element of the first input before they write that of the first output.
constexpr auto kWorkInPlace = std::to_array<std::string_view>(
    {"elementwise_add", "elementwise_mul", "gelu", "hard_sigmoid", "hard_swish", "leaky_relu", "prelu",
     "private_affine", "relu", "relu6", "scale", "sigmoid", "swish", "tanh"});

// They may overwrite their last input, the Residual, unless that is also the second, which they multiply.
constexpr auto kOverwriteResidual = std::to_array<std::string_view>({"private_conv2d", "private_linear"});

bool IsAmong(std::span<const std::string_view> types, const Step& step) {
  return std::ranges::count(types, step.op.info->type) > 0;
}

class MemoryPlanner {
 public:
  MemoryPlanner(CompiledPlan& plan, bool shares_memory)
      : plan_(plan),
        shares_memory_(shares_memory),
        owner_(plan.values.size()),
        last_use_(plan.values.size()),
        kind_(plan.values.size()) {
    for (Fetch& fetch : plan.fetches)
      fetch.buffer = fetch_buffers_.emplace(fetch.value, fetch_buffers_.size()).first->second;
    for (const State& state : plan.states) state_before_[state.after] = state.before;
    std::iota(owner_.begin(), owner_.end(), 0);
  }

  void Run() {
    for (size_t index = 0; index < plan_.steps.size(); ++index) NoteUses(index);
    for (const State& state : plan_.states) last_use_[state.after] = plan_.steps.size();
    for (size_t index = 0; index < plan_.steps.size(); ++index) FindHomes(index);
    for (Fetch& fetch : plan_.fetches) fetch.is_computed = kind_[fetch.value].has_value();
  }

 private:
  ValueId FirstInput(const Step& step) const { return plan_.IdOf(step.bound.inputs()[0].tensors[0]); }

  void NoteUses(size_t index) {
    Step& step = plan_.steps[index];
    for (size_t slot = 0; slot < step.bound.inputs().size(); ++slot) {
      if (step.op.info->inputs[slot].Has(kNoNeedBuffer)) continue;
      for (const Tensor* input : step.bound.inputs()[slot].tensors)
        last_use_[owner_[plan_.IdOf(input)]] = index;
    }
    if (!shares_memory_ || !step.runs_kernel || !IsAmong(kViews, step)) return;
    const Tensor* result = step.bound.outputs()[0].tensors[0];
    if (result == nullptr) return;
    const ValueId value = plan_.IdOf(result);
    step.is_view = !fetch_buffers_.contains(value) && !state_before_.contains(value);
    if (step.is_view) owner_[value] = owner_[FirstInput(step)];
  }

  void FindHomes(size_t index) {
    Step& step = plan_.steps[index];
    is_past_guard_ |= step.is_guard;
    for (size_t slot = 0; step.runs_kernel && slot < step.bound.outputs().size(); ++slot) {
      if (step.bound.outputs()[slot].is_sized_by_kernel) continue;
      for (const Tensor* output : step.bound.outputs()[slot].tensors) {
        if (output == nullptr) continue;
        const Home& home = step.homes.emplace_back(FindHome(index, slot, plan_.IdOf(output)));
        kind_[home.value] = home.kind;
      }
    }
  }

  Home FindHome(size_t index, size_t slot, ValueId value) const {
    const Step& step = plan_.steps[index];
    if (owner_[value] != value) return {value, Home::Kind::kSameAs, owner_[value]};
    if (const auto fetched = fetch_buffers_.find(value); fetched != fetch_buffers_.end())
      return {value, Home::Kind::kFetched, fetched->second};
    const int updated_input = step.op.info->outputs[slot].updated_input;
    if (const auto state = state_before_.find(value);
        state != state_before_.end() && updated_input >= 0 && is_past_guard_) {
      const ValueId updated = plan_.IdOf(step.bound.inputs()[updated_input].tensors[0]);
      if (updated == state->second && last_use_[updated] == index)
        return {value, Home::Kind::kSameAs, updated};
    }
    Home home{value, Home::Kind::kPooled, std::max(index, last_use_[value])};
    if (shares_memory_ && plan_.device == Device::kCpu && slot == 0) home.donor = FindDonor(index);
    return home;
  }

  std::optional<ValueId> FindDonor(size_t index) const {
    const Step& step = plan_.steps[index];
    std::optional<ValueId> donor;
    if (IsAmong(kWorkInPlace, step)) donor = owner_[FirstInput(step)];
    if (IsAmong(kOverwriteResidual, step) && !step.bound.inputs().back().tensors.empty()) {
      donor = owner_[plan_.IdOf(step.bound.inputs().back().tensors[0])];
      if (donor == owner_[plan_.IdOf(step.bound.inputs()[1].tensors[0])]) return std::nullopt;
    }
    return donor && kind_[*donor] == Home::Kind::kPooled && last_use_[*donor] == index ? donor : std::nullopt;
  }

  CompiledPlan& plan_;
  const bool shares_memory_;
  std::vector<ValueId> owner_;    // Of a view, the value whose memory it shows. Of any other, itself.
  std::vector<size_t> last_use_;  // Of an owner, the last step that reads its elements.
  std::vector<std::optional<Home::Kind>> kind_;
  std::map<ValueId, size_t> fetch_buffers_;
  std::map<ValueId, ValueId> state_before_;
  bool is_past_guard_ = false;
};

}  // namespace

void PlanMemory(CompiledPlan& plan, bool shares_memory) { MemoryPlanner(plan, shares_memory).Run(); }

}  // namespace scull::internal
