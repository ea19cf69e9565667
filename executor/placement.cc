// A model's bookkeeping is the few numbers that it works out from shapes, constants and a loop's counters.
// Shape rules and jumps read those, so the host would have to wait for each that the GPU computed.
#include "executor/placement.h"

#include "framework/elements.h"
#include "framework/registry.h"

namespace scull::internal {
namespace {

bool IsFew(const TensorType& type) {
  constexpr int64_t kMost = int64_t{2} * Shape::kMaxRank;
  return type.known() && !type.is_array &&
         std::ranges::all_of(type.shape, [](int64_t size) { return size >= 0 && size <= kMost; }) &&
         type.shape.Count() <= kMost;
}

}  // namespace

bool HostWork::Includes(const Node& node) const {
  // Kernels are chosen by their first input, so nothing else tells of such a result.
  const auto is_rare = [](Value output) {
    return output && output.type().known() && !IsPlain(output.dtype());
  };
  return ComputesBookkeeping(node) ||
         (!node.info->Is(kMovesOnly) && std::ranges::any_of(node.outputs.all(), is_rare) &&
          HasKernel(node.type(), Device::kCpu, DType::kUnknown));
}

bool HostWork::IsBookkeeping(Value value) const {
  return is_bookkeeping_[value->id] || (value->constant && IsFew(value.type()));
}

bool HostWork::ComputesBookkeeping(const Node& node) const {
  for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
    const SlotInfo& info = node.info->inputs[slot];
    if (info.Has(kNoNeedBuffer) || info.Has(kReadByShapeRule)) continue;
    if (!std::ranges::all_of(node.inputs[slot], [&](Value input) { return IsBookkeeping(input); }))
      return false;
  }
  return node.result() && IsFew(node.result().type()) &&
         HasKernel(node.type(), Device::kCpu, DType::kUnknown);
}

void HostWork::Visit(const Region& region) {
  for (const Node& node : region.nodes) {
    if (!node.body) {
      if (&node != &region.nodes.back() && ComputesBookkeeping(node))
        is_bookkeeping_[node.result()->id] = true;
      continue;
    }
    // If the body has a counter's next value on the GPU after all, the run brings it back.
    const std::vector<Value>& carried = node.body->parameters;
    for (size_t i = 0; i < carried.size(); ++i)
      is_bookkeeping_[carried[i]->id] =
          IsBookkeeping(node.inputs[1][i]) && IsFew(carried[i].type()) && !IsFloat(carried[i].dtype());
    Visit(*node.body);
    for (size_t i = 0; i < node.outputs[0].size(); ++i)
      is_bookkeeping_[node.outputs[0][i]->id] = IsBookkeeping(node.body->results()[i]);
  }
}

}  // namespace scull::internal
