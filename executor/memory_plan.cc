#include <map>

#include "executor/compiled_plan.h"

namespace scull::internal {
namespace {

// Only the order of these guesses matters: they pair values of like size.
double GuessBytes(const Tensor& value) {
  constexpr double kTypicalSize = 100;
  auto bytes = static_cast<double>(SizeOf(value.dtype()));
  for (const int64_t size : value.shape())
    bytes *= size == kUnknownSize ? kTypicalSize : static_cast<double>(size);
  return bytes;
}

// For each value, the last step that reads its elements.
std::vector<size_t> FindLastUses(const CompiledPlan& plan) {
  std::vector<size_t> last_use(plan.values.size(), 0);
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    const Step& step = plan.steps[index];
    for (size_t slot = 0; slot < step.bound.inputs().size(); ++slot) {
      if (step.op.info->inputs[slot].Has(kNoNeedBuffer)) continue;
      for (const Tensor* input : step.bound.inputs()[slot].tensors) last_use[plan.IdOf(input)] = index;
    }
  }
  for (const State& state : plan.states) last_use[state.after] = plan.steps.size();
  return last_use;
}

// The shared buffers of one device. They are numbered together with those of the other.
class BufferPool {
 public:
  BufferPool(Device device, std::vector<Device>& buffers) : device_(device), buffers_(buffers) {}

  // The smallest free buffer that is large enough, or else the largest, which then grows.
  size_t Take(double bytes) {
    if (free_.empty()) {
      free_.emplace(0, buffers_.size());
      buffers_.push_back(device_);
    }
    auto best = free_.lower_bound(bytes);
    if (best == free_.end()) --best;
    const size_t buffer = best->second;
    sizes_[buffer] = std::max(best->first, bytes);
    free_.erase(best);
    return buffer;
  }

  // Among equals it goes first, as it is the likeliest to be in the cache.
  void Release(size_t buffer) {
    free_.emplace_hint(free_.lower_bound(sizes_[buffer]), sizes_[buffer], buffer);
  }

 private:
  Device device_;
  std::vector<Device>& buffers_;
  std::map<size_t, double> sizes_;
  std::multimap<double, size_t> free_;
};

class MemoryPlanner {
 public:
  explicit MemoryPlanner(CompiledPlan& plan)
      : plan_(plan),
        last_use_(FindLastUses(plan)),
        pools_{{{Device::kCpu, plan.shared_buffers}, {Device::kCuda, plan.shared_buffers}}},
        released_after_(plan.steps.size() + 1) {
    for (Fetch& fetch : plan.fetches) {
      fetch.buffer = fetch_buffers_.emplace(fetch.value, fetch_buffers_.size()).first->second;
    }
    for (const State& state : plan.states) state_before_[state.after] = state.before;
  }

  void Visit(size_t index) {
    Step& step = plan_.steps[index];
    is_past_guard_ |= step.is_guard;
    for (size_t slot = 0; step.runs_kernel && slot < step.bound.outputs().size(); ++slot) {
      if (step.bound.outputs()[slot].is_sized_by_kernel) continue;
      for (const Tensor* output : step.bound.outputs()[slot].tensors) {
        if (output != nullptr) step.homes.push_back(FindHome(index, step.op.info->outputs[slot], *output));
      }
    }
    for (const size_t buffer : released_after_[index]) PoolOf(plan_.shared_buffers[buffer]).Release(buffer);
  }

 private:
  BufferPool& PoolOf(Device device) { return pools_[static_cast<size_t>(device)]; }

  Home FindHome(size_t index, const SlotInfo& slot, const Tensor& output) {
    const ValueId value = plan_.IdOf(&output);
    if (const auto fetched = fetch_buffers_.find(value); fetched != fetch_buffers_.end())
      return {value, Home::Kind::kFetched, fetched->second};
    if (const auto state = state_before_.find(value);
        state != state_before_.end() && slot.updated_input >= 0 && is_past_guard_) {
      const ValueId updated = plan_.IdOf(plan_.steps[index].bound.inputs()[slot.updated_input].tensors[0]);
      if (updated == state->second && last_use_[updated] == index)
        return {value, Home::Kind::kInPlace, updated};
    }
    const size_t buffer = PoolOf(output.device()).Take(GuessBytes(output));
    released_after_[std::max(index, last_use_[value])].push_back(buffer);
    return {value, Home::Kind::kShared, buffer};
  }

  CompiledPlan& plan_;
  const std::vector<size_t> last_use_;
  std::map<ValueId, size_t> fetch_buffers_;
  std::map<ValueId, ValueId> state_before_;
  std::array<BufferPool, 2> pools_;
  std::vector<std::vector<size_t>> released_after_;
  bool is_past_guard_ = false;
};

}  // namespace

void PlanMemory(CompiledPlan& plan) {
  MemoryPlanner planner(plan);
  std::vector<bool> is_computed(plan.values.size());
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    planner.Visit(index);
    for (const Home& home : plan.steps[index].homes) is_computed[home.value] = true;
  }
  for (Fetch& fetch : plan.fetches) fetch.is_computed = is_computed[fetch.value];
}

}  // namespace scull::internal
