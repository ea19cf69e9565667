#include "executor/evaluate_op.h"

#include "framework/bound_op.h"
#include "framework/registry.h"

namespace scull::internal {

std::optional<TensorMap> EvaluateOp(const Op& op, TensorMap inputs, size_t most_bytes) {
  const CheckedOp checked = CheckOp(op);
  SCULL_CHECK(!checked.info->kernel_sizes_outputs(), "only a plan runs {}", op.type);
  TensorMap outputs;
  BoundOp bound(
      checked, [&](const SlotInfo&, const std::string& name) { return &inputs.at(name); },
      [&](const SlotInfo&, const std::string& name) { return &outputs[name]; });
  bound.InferAtRunTime(/*input_types_changed=*/true);
  bool has_elements = false;
  for (auto& [name, output] : outputs) {
    if (output.byte_size() > most_bytes) return std::nullopt;
    output = Tensor::Uninitialized(output.type());
    has_elements |= output.size() > 0;
  }

  const std::vector<const KernelInfo*> kernels = FindKernels(op.type, Device::kCpu);
  const auto kernel = std::ranges::find_if(kernels, [&](const KernelInfo* candidate) {
    return candidate->FunctionFor(bound.key_dtype()) != nullptr;
  });
  SCULL_CHECK(kernel != kernels.end(), "{} has no kernel for {}", op.type, bound.key_dtype());
  if (!has_elements) return outputs;
  const auto prepared = (*kernel)->prepare == nullptr ? nullptr : (*kernel)->prepare(PrepareContext(bound));
  CpuContext cpu(1);
  uint64_t random_state = 0;
  KernelContext context(bound, prepared.get(), cpu, nullptr, random_state);
  (*kernel)->FunctionFor(bound.key_dtype())(context);
  return random_state == 0 ? std::optional(std::move(outputs)) : std::nullopt;
}

}  // namespace scull::internal
