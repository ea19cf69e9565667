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
    const internal::WrittenOps& written = model.plan().written;
    const bool is_in_block = step.origin.number >= 0 && written.ops[step.origin.number].owner >= 0;
    if (step.work == internal::Step::Work::kTypes || is_in_block) return;
    for (size_t i = 0; i < op.outputs.all().size(); ++i) {
      const Tensor* value = op.outputs.all()[i];
      const std::string name = written.NameOf(step.outputs.all()[i]);
      // The runner uses the value's memory again.
      if (value != nullptr && value->type().known() && !name.empty())
        values[name] = internal::CopyTo(Device::kCpu, *value);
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
