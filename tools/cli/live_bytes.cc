#include "tools/cli/live_bytes.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace scull::cli {

int64_t MeasureLiveBytes(LoadedModel& model, const std::vector<Tensor>& feeds) {
  using internal::Home;
  const internal::CompiledPlan& plan = model.plan();
  std::vector<int64_t> changes(plan.steps.size() + 1);  // As each step begins.
  for (const Tensor& feed : feeds) changes[0] += static_cast<int64_t>(feed.byte_size());

  std::map<internal::ValueId, int64_t> bytes_of;
  model.Observe([&](size_t index, const internal::BoundOp& op) {
    const internal::Step& step = plan.steps[index];
    for (size_t slot = 0; slot < op.outputs().size(); ++slot) {
      for (size_t i = 0; const Tensor* planned : step.bound.outputs()[slot].tensors) {
        const Tensor* output = op.outputs()[slot].tensors[i++];
        if (output != nullptr) bytes_of[plan.IdOf(planned)] = static_cast<int64_t>(output->byte_size());
      }
    }
    for (const Home& home : step.homes) {
      if (home.kind == Home::Kind::kSameAs) continue;
      const int64_t bytes = bytes_of[home.value];
      const bool overwrites_input = home.donor && bytes_of[*home.donor] == bytes;
      changes[overwrites_input ? index + 1 : index] += bytes;
      if (home.kind == Home::Kind::kPooled) changes[home.index + 1] -= bytes;
    }
  });
  std::vector<Tensor> fetches;
  model.Run(feeds, fetches);
  model.Observe(nullptr);
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return std::ranges::max(changes);
}

}  // namespace scull::cli
