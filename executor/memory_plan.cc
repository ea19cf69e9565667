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
  return last_use;
}

class BufferPool {
 public:
  // The smallest free buffer that is large enough, or else the largest, which then grows.
  size_t Take(double bytes) {
    if (free_.empty()) {
      sizes_.push_back(bytes);
      return sizes_.size() - 1;
    }
    auto best = free_.lower_bound(bytes);
    if (best == free_.end()) --best;
    const size_t buffer = best->second;
    free_.erase(best);
    sizes_[buffer] = std::max(sizes_[buffer], bytes);
    return buffer;
  }

  // Among equals it goes first, as it is the likeliest to be in the cache.
  void Release(size_t buffer) {
    free_.emplace_hint(free_.lower_bound(sizes_[buffer]), sizes_[buffer], buffer);
  }

  size_t size() const { return sizes_.size(); }

 private:
  std::vector<double> sizes_;
  std::multimap<double, size_t> free_;
};

}  // namespace

void PlanMemory(CompiledPlan& plan) {
  const std::vector<size_t> last_use = FindLastUses(plan);
  std::map<ValueId, size_t> fetch_buffers;
  for (Fetch& fetch : plan.fetches) {
    fetch.buffer = fetch_buffers.emplace(fetch.value, fetch_buffers.size()).first->second;
  }
  std::vector<bool> is_computed(plan.values.size());

  BufferPool pool;
  std::vector<std::vector<size_t>> released_after(plan.steps.size());
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    Step& step = plan.steps[index];
    for (const BoundSlot& slot : step.bound.outputs()) {
      for (const Tensor* output : slot.tensors) {
        if (output == nullptr || !step.runs_kernel) continue;
        const ValueId value = plan.IdOf(output);
        const bool is_fetched = fetch_buffers.contains(value);
        const size_t buffer = is_fetched ? fetch_buffers.at(value) : pool.Take(GuessBytes(*output));
        step.homes.push_back({value, buffer, is_fetched});
        is_computed[value] = true;
        if (!is_fetched) released_after[std::max(index, last_use[value])].push_back(buffer);
      }
    }
    for (const size_t buffer : released_after[index]) pool.Release(buffer);
  }
  for (Fetch& fetch : plan.fetches) fetch.is_computed = is_computed[fetch.value];
  plan.shared_buffers = pool.size();
}

}  // namespace scull::internal
