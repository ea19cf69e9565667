#include "framework/bound_op.h"

#include "framework/elements.h"
#include "framework/messages.h"
#include "framework/tensor_access.h"

namespace scull::internal {
namespace {

bool HoldsFloats(AttrType type) {
  return type == AttrType::kFloat || type == AttrType::kDouble || type == AttrType::kFloats ||
         type == AttrType::kDoubles;
}

// Returns whether the values differ from the last. Allocates only when there are more than ever before.
template <typename T>
bool ReadValues(std::span<Tensor* const> tensors, std::vector<T>& values) {
  bool changed = false;
  size_t count = 0;
  for (const Tensor* tensor : tensors) {
    for (int64_t i = 0; i < tensor->size(); ++i, ++count) {
      const auto value = static_cast<T>(ReadElement(*tensor, i));
      changed |= count >= values.size() || values[count] != value;
      if (count >= values.size()) values.resize(count + 1);
      values[count] = value;
    }
  }
  changed |= count != values.size();
  values.resize(count);
  return changed;
}

}  // namespace

BoundOp::BoundOp(Operation<Tensor*> op) : Operation(std::move(op)) {
  for (size_t slot = 0; slot < inputs.size(); ++slot) {
    const int attr = info->inputs[slot].overridden_attr;
    if (inputs[slot].empty()) continue;
    if (attr < 0) {
      rule_reads_elements_ |= info->inputs[slot].Has(kReadByShapeRule);
    } else if (!IsOverridden(attr)) {
      overrides_.push_back({static_cast<size_t>(attr), slot, attrs[attr]->ints, attrs[attr]->floats});
    }
  }
}

const BoundOp::Override* BoundOp::FindOverride(size_t attr) const {
  const auto found = std::ranges::find(overrides_, attr, &Override::attr);
  return found == overrides_.end() ? nullptr : &*found;
}

std::span<const int64_t> BoundOp::IntsAt(size_t attr) const {
  const Override* override = FindOverride(attr);
  return override != nullptr ? override->ints : attrs[attr]->ints;
}

std::span<const double> BoundOp::FloatsAt(size_t attr) const {
  const Override* override = FindOverride(attr);
  return override != nullptr ? override->floats : attrs[attr]->floats;
}

void BoundOp::CheckOverridingTensors(const Override& override) const {
  const SlotInfo& slot = info->inputs[override.slot];
  const AttrType type = info->attrs[override.attr].type;
  for (const Tensor* tensor : inputs[override.slot]) {
    SCULL_CHECK(HoldsFloats(type) || tensor->dtype() == DType::kInt32 || tensor->dtype() == DType::kInt64,
                "{} must be int32 or int64, but is {}", slot.name, tensor->dtype());
    if (IsList(type) && !slot.Has(kList)) {
      // An attribute that is stored as a variable may be a lone number.
      const bool is_number = tensor->rank() == 0 && slot.name.starts_with('@');
      SCULL_CHECK(tensor->rank() == 1 || is_number, "{} must have rank 1, but has shape {}", slot.name,
                  tensor->shape());
    } else {
      SCULL_CHECK(Agree(tensor->size(), 1), "{} must hold one element, but has shape {}", slot.name,
                  tensor->shape());
    }
  }
}

bool BoundOp::InferAtBuildTime() {
  const auto is_known = [](const Tensor* tensor) { return tensor->type().known(); };
  if (info->infer_shape == nullptr || !std::ranges::all_of(inputs.all(), is_known)) return false;
  CheckInputs();
  for (const Override& override : overrides_) CheckOverridingTensors(override);
  ShapeContext context(*this, /*is_run_time=*/false);
  info->infer_shape(context);
  return true;
}

void BoundOp::CheckInputs() const {
  for (size_t slot = 0; slot < inputs.size(); ++slot) {
    const SlotInfo& declared = info->inputs[slot];
    if (declared.Has(kMayLackValue)) continue;
    for (const Tensor* tensor : inputs[slot]) {
      SCULL_CHECK(tensor->type().known(), "{} has no value: the block that assigns it has not run",
                  declared.name);
      SCULL_CHECK(tensor->type().is_array == declared.Has(kArray), "{} must {}be a tensor array",
                  declared.name, declared.Has(kArray) ? "" : "not ");
    }
  }
}

bool BoundOp::InferAtRunTime(bool input_types_changed) {
  if (input_types_changed) CheckInputs();
  const bool attrs_changed = ReadOverrides();
  if (!input_types_changed && !attrs_changed && !rule_reads_elements_) return false;
  outputs_changed_ = false;
  ShapeContext context(*this, /*is_run_time=*/true);
  info->infer_shape(context);
  return TakeOutputsChanged();
}

bool BoundOp::ReadOverrides() {
  bool changed = false;
  for (Override& override : overrides_) {
    CheckOverridingTensors(override);
    changed |= HoldsFloats(info->attrs[override.attr].type)
                   ? ReadValues(inputs[override.slot], override.floats)
                   : ReadValues(inputs[override.slot], override.ints);
  }
  return changed;
}

void BoundOp::SetOutputType(Tensor& output, TensorType type) {
  outputs_changed_ = outputs_changed_ || output.type() != type;
  TensorAccess::SetType(output, std::move(type));
}

void BoundOp::SizeOutput(Tensor& output, TensorType type) {
  SetOutputType(output, Tensor::Wrap(std::move(type), nullptr).type());  // Wrap checks the sizes and the LoD.
  sized_buffers_.resize(outputs.all().size());
  SharedBuffer& buffer = sized_buffers_[std::ranges::find(outputs.all(), &output) - outputs.all().begin()];
  TensorAccess::SetOwner(output, nullptr);
  TensorAccess::SetMemory(output, buffer.Reserve(output.byte_size()));
  output = buffer.Share(std::move(output));
}

DType BoundOp::key_dtype() const {
  const Tensor* key = info->has_key_input() ? inputs.First(0) : nullptr;
  if (key == nullptr && outputs.size() > 0) key = outputs.First(0);
  return key == nullptr ? DType::kUnknown : key->dtype();
}

std::string BoundOp::DescribeInputs(std::span<const std::string> names) const {
  constexpr size_t kMostInSlot = 8;
  std::string text;
  for (size_t slot = 0; slot < inputs.size(); ++slot) {
    const std::span<Tensor* const> tensors = inputs[slot];
    for (size_t i = 0; i < std::min(tensors.size(), kMostInSlot); ++i) {
      const std::string index = tensors.size() > 1 ? Format("[{}]", i) : "";
      text += Format("\n  {}{} is '{}', {}", info->inputs[slot].name, index, names[inputs.begin_of(slot) + i],
                     tensors[i]->type());
    }
    if (tensors.size() > kMostInSlot) text += Format("\n  and {} more", tensors.size() - kMostInSlot);
  }
  return text;
}

}  // namespace scull::internal
