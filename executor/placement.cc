// A model's bookkeeping is the few numbers that it works out from shapes, constants and a loop's counters.
// Shape rules and jumps read those, so the host would have to wait for each that the GPU computed.
#include "executor/placement.h"

#include "executor/late_placement.h"
#include "framework/elements.h"
#include "framework/host_slots.h"
#include "framework/registry.h"
#include "operators/complex_dtypes.h"

namespace scull::internal {
namespace {

bool IsFew(const TensorType& type) {
  constexpr int64_t kMost = int64_t{2} * Shape::kMaxRank;
  return type.known() && !type.is_array &&
         std::ranges::all_of(type.shape, [](int64_t size) { return size >= 0 && size <= kMost; }) &&
         type.shape.Count() <= kMost;
}

// Those of an array lie on the GPU.
bool ReadsEntries(const Node& node) {
  return std::ranges::any_of(
      node.info->inputs, [](const SlotInfo& slot) { return slot.Has(kArray) && !slot.Has(kNoNeedBuffer); });
}

// Such a CUDA kernel writes complex numbers if its op does. One for any dtype may not.
bool HasTypedKernel(const Node& node, DType dtype) {
  return dtype != DType::kUnknown &&
         std::ranges::any_of(FindKernels(node.type(), Device::kCuda),
                             [=](const KernelInfo* kernel) { return kernel->functions.contains(dtype); });
}

// Where the sizes are unknown, a result is taken to be small if it tells sizes, or if nothing that the run
// reads can make it larger than its inputs.
bool HasFewResults(const Node& node) {
  const TensorType& type = node.result().type();
  if (type.is_array) return false;
  if (type.known() && std::ranges::count(type.shape, kUnknownSize) == 0) return IsFew(type);
  if (node.type() == "shape" || node.type() == "size" || node.type() == "lod_array_length") return true;
  bool reads_elements = false;
  bool reads_sizes = false;
  for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
    const SlotInfo& info = node.info->inputs[slot];
    if (!node.inputs[slot].empty())
      (info.Has(kNoNeedBuffer | kReadByShapeRule) ? reads_sizes : reads_elements) = true;
  }
  return reads_elements && (!reads_sizes || node.info->Is(kView) || node.type() == "slice");
}

// Python's `for i in range(n)` is exported as a slice of a range in each round.
bool IsOnlySliced(Value value) {
  return std::ranges::all_of(value->uses, [](const Use& use) {
    return (use.node->type() == "slice" || use.node->type() == "shape") && use.node->result() &&
           HasFewResults(*use.node);
  });
}

// Whether a shape rule or a branch reads it, so that what follows from it needs no further wait.
bool ComesToHost(Value value) {
  if (!IsFew(value.type())) return false;
  return std::ranges::any_of(value->uses, [&](const Use& use) {
    const Node* reader = use.node;
    if (reader->body) return reader->body->parameters.empty() && reader->inputs.First(0) == value;
    size_t slot = 0;
    while (use.operand >= reader->inputs.begin_of(slot + 1)) ++slot;
    return reader->info->inputs[slot].Has(kReadByShapeRule);
  });
}

}  // namespace

Placement Placer::Place(const Node& node) const {
  if (ComputesBookkeeping(node)) return Placement::kBookkeeping;
  const Value key = node.info->has_key_input() ? node.inputs.First(0) : Value();
  const DType dtype = key ? key.dtype() : DType::kUnknown;
  // Kernels are chosen by their first input, so nothing else tells of such a result.
  const auto is_rare = [&](Value output) {
    return output && output.type().known() && !IsPlain(output.dtype()) &&
           !(IsComplex(output.dtype()) && HasTypedKernel(node, dtype));
  };
  if (!node.info->Is(kMovesOnly) && !ReadsEntries(node) && std::ranges::any_of(node.outputs.all(), is_rare) &&
      HasKernel(node.type(), Device::kCpu, DType::kUnknown))
    return Placement::kCpu;
  if (PlaceOp(node.type(), dtype, Device::kCuda) == Device::kCuda) return Placement::kGpu;
  return dtype == DType::kUnknown && CanBePlacedLate(*node.info) ? Placement::kLate : Placement::kCpu;
}

bool Placer::IsBookkeeping(Value value) const {
  return is_bookkeeping_[value->id] || (value->constant && IsFew(value.type()));
}

bool Placer::ComputesBookkeeping(const Node& node) const {
  for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
    const SlotInfo& info = node.info->inputs[slot];
    if (info.Has(kNoNeedBuffer | kReadByShapeRule | kOnHost)) continue;
    if (!std::ranges::all_of(node.inputs[slot], [&](Value input) { return IsBookkeeping(input); }))
      return false;
  }
  return !ReadsEntries(node) && node.result() &&
         (HasFewResults(node) || (node.type() == "range" && IsOnlySliced(node.result()))) &&
         HasKernel(node.type(), Device::kCpu, DType::kUnknown);
}

void Placer::Visit(const Region& region) {
  for (const Node& node : region.nodes) {
    if (!node.body) {
      if (&node == &region.nodes.back()) break;
      const Placement placement = Place(node);
      for (const Value output : node.outputs.all()) {
        if (!output || output.type().is_array) continue;
        // Such as the number of boxes that an NMS has left in each image.
        const bool is_count =
            placement == Placement::kCpu && output.type().known() && !IsFloat(output.dtype());
        is_bookkeeping_[output->id] = placement == Placement::kBookkeeping || is_count || ComesToHost(output);
      }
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
