#include "executor/passes/evaluate.h"

#include <algorithm>

#include "framework/bound_op.h"
#include "framework/registry.h"

namespace scull::internal {
namespace {

std::vector<Tensor> Evaluate(const Node& node, size_t most_bytes) {
  std::vector<Tensor> results(node.outputs.all().size());
  auto next = results.begin();
  BoundOp bound(
      node.Map([](const SlotInfo&, Value input) { return input->constant.get(); },
               [&](const SlotInfo&, Value output) { return ++next, output ? &next[-1] : nullptr; }));
  bound.InferAtRunTime(/*input_types_changed=*/true);
  const DType dtype = bound.key_dtype();
  const std::vector<const KernelInfo*> kernels = FindKernels(node.type(), Device::kCpu);
  const auto kernel =
      std::ranges::find_if(kernels, [&](const KernelInfo* each) { return each->FunctionFor(dtype); });
  const auto is_too_large = [&](const Tensor& result) { return result.byte_size() > most_bytes; };
  if (kernel == kernels.end() || std::ranges::any_of(results, is_too_large)) return {};

  bool has_elements = false;
  for (Tensor& result : results) {
    if (result.type().known()) result = Tensor::Uninitialized(result.type());
    has_elements |= result.size() > 0;
  }
  if (!has_elements) return results;
  const auto prepared = (*kernel)->prepare == nullptr ? nullptr : (*kernel)->prepare(PrepareContext(bound));
  CpuContext cpu(1);
  uint64_t random_state = 0;
  KernelContext context(bound, prepared.get(), cpu, nullptr, random_state);
  (*kernel)->FunctionFor(dtype)(context);
  return random_state == 0 ? results : std::vector<Tensor>();
}

}  // namespace

std::vector<Tensor> TryToEvaluate(const Node& node, size_t most_bytes) {
  const auto is_constant = [](Value input) { return input->constant != nullptr; };
  if (node.info->kernel_sizes_outputs() || !std::ranges::all_of(node.inputs.all(), is_constant)) return {};
  try {
    return Evaluate(node, most_bytes);
  } catch (const Error&) {
    return {};  // If the op does run, it reports the fault.
  }
}

}  // namespace scull::internal
