#include "tools/cli/dump.h"

#include "framework/tensor_copy.h"
#include "scull/tensor_io.h"

namespace scull::cli {

void RunAndDump(LoadedModel& model, const std::vector<Tensor>& feeds, std::vector<Tensor>& fetches,
                const std::string& path) {
  TensorMap values;
  for (size_t i = 0; i < feeds.size(); ++i) values[model.plan().feed_names[i]] = feeds[i];
  model.Observe([&](size_t index, const internal::BoundOp& op) {
    const internal::Step& step = model.plan().steps[index];
    for (size_t slot = 0; step.runs_kernel && slot < op.outputs().size(); ++slot) {
      for (size_t i = 0; i < op.outputs()[slot].tensors.size(); ++i) {
        const Tensor* value = op.outputs()[slot].tensors[i];
        // The runner uses the value's memory again.
        if (value != nullptr && value->type().known())
          values[step.op.outputs[slot][i]] = internal::CopyTo(Device::kCpu, *value);
      }
    }
  });
  try {
    model.Run(feeds, fetches);
  } catch (const Error&) {
    SaveNpz(values, path);
    throw;
  }
  model.Observe(nullptr);
  SaveNpz(values, path);
}

}  // namespace scull::cli
