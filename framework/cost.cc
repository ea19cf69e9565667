#include "framework/cost.h"

namespace scull::internal {

std::optional<Cost> EstimateCost(BoundOp& op) {
  const OpInfo& info = *op.info;
  std::vector<const Tensor*> tensors(op.outputs.all().begin(), op.outputs.all().end());
  std::erase(tensors, nullptr);
  if (tensors.empty()) return Cost();
  const Tensor& result = *tensors[0];
  for (size_t slot = 0; slot < op.inputs.size(); ++slot) {
    if (!info.inputs[slot].Has(kNoNeedBuffer))
      tensors.insert(tensors.end(), op.inputs[slot].begin(), op.inputs[slot].end());
  }

  Cost cost;
  for (const Tensor* tensor : tensors) {
    if (info.Is(kMovesOnly)) {
      // A lookup or a slice reads only as much as it writes.
      const bool is_larger = op.outputs.all().size() == 1 && tensor->byte_size() > result.byte_size();
      cost.bytes += static_cast<double>((is_larger ? result : *tensor).byte_size());
      continue;
    }
    if (!tensor->type().known() || tensor->size() < 0) return std::nullopt;
    cost.bytes += static_cast<double>(tensor->byte_size());
    if (IsFloat(tensor->dtype())) cost.flops = std::max(cost.flops, static_cast<double>(tensor->size()));
  }
  if (info.count_products != nullptr) cost.flops = 2 * info.count_products(OpContext(op), result);
  return cost;
}

}  // namespace scull::internal
