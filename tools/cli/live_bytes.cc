#include "tools/cli/live_bytes.h"

#include <algorithm>
#include <numeric>

namespace scull::cli {

int64_t MeasureLiveBytes(LoadedModel& model, const std::vector<Tensor>& feeds) {
  using internal::Storage;
  const internal::CompiledPlan& plan = model.plan();
  std::vector<int64_t> changes(plan.steps.size() + 2);  // As each step begins.
  for (const Tensor& feed : feeds) changes[0] += static_cast<int64_t>(feed.byte_size());

  std::vector<int64_t> bytes_of(plan.values.size());  // In a loop, the most of any round.
  model.Observe([&](size_t index, const internal::BoundOp& op) {
    for (size_t i = 0; const internal::ValueId value : plan.steps[index].outputs.all()) {
      if (const Tensor* output = op.outputs.all()[i++])
        bytes_of[value] = std::max(bytes_of[value], static_cast<int64_t>(output->byte_size()));
    }
  });
  std::vector<Tensor> fetches;
  model.Run(feeds, fetches);
  model.Observe(nullptr);
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    for (const Storage& storage : plan.steps[index].storage) {
      if (storage.kind == Storage::Kind::kAlias) continue;
      const int64_t bytes = bytes_of[storage.value];
      const bool overwrites_input =
          storage.overwrites != internal::kNoValue && bytes_of[storage.overwrites] == bytes;
      changes[overwrites_input ? index + 1 : index] += bytes;
      changes[storage.last_step + 1] -= bytes;
    }
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return std::ranges::max(changes);
}

}  // namespace scull::cli
