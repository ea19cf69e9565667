#include "scull/eager.h"

#include "executor/eager_state.h"
#include "executor/named_call.h"
#include "framework/messages.h"

namespace scull {

Eager::State::State(const EagerOptions& options)
    : plan_options{.device = options.device, .reference_kernels = options.reference_kernels},
      session_options{.fetch_to = options.device},
      budget(internal::MemoryBudget::For(options.max_memory)),
      workspace(std::make_shared<internal::Workspace>(options.threads, options.seed)),
      stream(options.device == Device::kCuda ? internal::OpenDeviceStream({.stages_copies = true})
                                             : nullptr) {}

TensorMap Eager::State::Run(const Op& op, const TensorMap& values) {
  return ReportingLackOfMemory([&] {
    const internal::MemoryBudget::Scope scope(budget.get());
    const internal::Tuning tuning{.skipped_passes = {std::string(internal::kAllPasses)},
                                  .feed_sizes_hold = true};
    const auto plan = internal::Compile({internal::ProgramOf(op, values)}, plan_options, tuning);
    std::vector<Tensor> feeds;
    feeds.reserve(plan->feed_names.size());
    for (const std::string& name : plan->feed_names) feeds.push_back(values.at(name));
    std::vector<Tensor> results;
    const uint64_t random_state = workspace->random_state;
    internal::Runner(plan, session_options, workspace, stream).Run(feeds, results);
    TensorMap outputs;
    for (size_t i = 0; i < results.size(); ++i) outputs[plan->fetch_names[i]] = std::move(results[i]);
    if (recording) recording->Add(op, values, outputs, random_state);
    return outputs;
  });
}

Eager::Eager(const EagerOptions& options) : state_(std::make_unique<State>(options)) {}
Eager::Eager(Eager&&) noexcept = default;
Eager& Eager::operator=(Eager&&) noexcept = default;
Eager::~Eager() = default;

Tensor Eager::Call(const std::string& type, const TensorSlots& inputs, const AttributeMap& attrs) {
  const std::vector<internal::SlotInfo>& outputs = internal::GetOp(type).outputs;
  SCULL_CHECK(!outputs.empty(), "{} has no outputs", type);
  return CallFor({outputs[0].name}, type, inputs, attrs)[0];
}

std::vector<Tensor> Eager::CallFor(const std::vector<std::string>& outputs, const std::string& type,
                                   const TensorSlots& inputs, const AttributeMap& attrs) {
  const internal::NamedCall call(outputs, type, inputs, attrs);
  const TensorMap computed = state_->Run(call.op, call.inputs);
  std::vector<Tensor> results;
  results.reserve(outputs.size());
  for (const std::string& name : call.outputs) results.push_back(computed.at(name));
  return results;
}

}  // namespace scull
