#include "framework/bound_op.h"

#include "framework/elements.h"
#include "framework/tensor_access.h"
#include "framework/text.h"

namespace scull::internal {
namespace {

std::vector<BoundSlot> BindSlots(const std::vector<SlotInfo>& slots,
                                 const std::vector<std::vector<std::string>>& names,
                                 const BoundOp::TensorFinder& find) {
  std::vector<BoundSlot> bound;
  bound.reserve(slots.size());
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    bound.push_back({HashName(slots[slot].name), {}, slots[slot].Has(kSizedByKernel)});
    for (const std::string& name : names[slot]) bound.back().tensors.push_back(find(slots[slot], name));
  }
  return bound;
}

BoundAttr BindAttr(const AttrInfo& info, const Attribute& value) {
  BoundAttr bound{HashName(info.name)};
  for (const Attribute::Element& element : value.elements()) {
    if (const auto* flag = std::get_if<bool>(&element)) bound.ints.push_back(*flag ? 1 : 0);
    if (const auto* integer = std::get_if<int64_t>(&element)) bound.ints.push_back(*integer);
    if (const auto* real = std::get_if<double>(&element)) bound.floats.push_back(*real);
    if (const auto* text = std::get_if<std::string>(&element)) bound.strings.push_back(*text);
  }
  return bound;
}

bool HoldsFloats(AttrType type) {
  return type == AttrType::kFloat || type == AttrType::kDouble || type == AttrType::kFloats ||
         type == AttrType::kDoubles;
}

void CheckOverridingTensors(const BoundAttr& attr, AttrType type) {
  const SlotInfo& slot = *attr.overriding_slot;
  for (const Tensor* tensor : attr.overriding_tensors) {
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

// Returns whether the values differ from the last. Allocates only when there are more than ever before.
template <typename T>
bool ReadValues(const std::vector<Tensor*>& tensors, std::vector<T>& values) {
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

BoundOp::BoundOp(const CheckedOp& op, const TensorFinder& find_input, const TensorFinder& find_output)
    : inputs_(BindSlots(op.info->inputs, op.inputs, find_input)),
      outputs_(BindSlots(op.info->outputs, op.outputs,
                         [&](const SlotInfo& slot, const std::string& name) {
                           return name == kNoVariable ? nullptr : find_output(slot, name);
                         })),
      info_(op.info) {
  attrs_.reserve(op.attrs.size());
  for (size_t i = 0; i < op.attrs.size(); ++i) attrs_.push_back(BindAttr(info_->attrs[i], op.attrs[i]));
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const SlotInfo& slot = info_->inputs[i];
    if (inputs_[i].tensors.empty()) continue;
    if (slot.overridden_attr < 0) {
      rule_reads_elements_ |= slot.Has(kReadByShapeRule);
    } else if (BoundAttr& attr = attrs_[slot.overridden_attr]; attr.overriding_slot == nullptr) {
      attr.overriding_slot = &slot;
      attr.overriding_tensors = inputs_[i].tensors;
      has_overrides_ = true;
    }
  }
}

BoundOp BoundOp::RebasedOnto(const Tensor* from, Tensor* to) const {
  const auto move = [&](std::vector<Tensor*>& tensors) {
    for (Tensor*& tensor : tensors) {
      if (tensor != nullptr) tensor = to + (tensor - from);
    }
  };
  BoundOp moved = *this;
  moved.outputs_changed_ = false;
  for (BoundSlot& slot : moved.inputs_) move(slot.tensors);
  for (BoundSlot& slot : moved.outputs_) move(slot.tensors);
  for (BoundAttr& attr : moved.attrs_) move(attr.overriding_tensors);
  return moved;
}

void BoundOp::ReplaceInputs(const std::function<Tensor*(size_t, size_t, Tensor*)>& replace) {
  for (size_t slot = 0; slot < inputs_.size(); ++slot) {
    std::vector<Tensor*>& tensors = inputs_[slot].tensors;
    for (size_t index = 0; index < tensors.size(); ++index)
      tensors[index] = replace(slot, index, tensors[index]);
  }
}

bool BoundOp::InferAtBuildTime() {
  for (const BoundSlot& slot : inputs_) {
    if (std::ranges::any_of(slot.tensors, [](const Tensor* tensor) { return !tensor->type().known(); }))
      return false;
  }
  for (size_t i = 0; i < attrs_.size(); ++i) {
    if (attrs_[i].overriding_slot != nullptr) CheckOverridingTensors(attrs_[i], info_->attrs[i].type);
  }
  ShapeContext context(*this, /*is_run_time=*/false);
  info_->infer_shape(context);
  return true;
}

void BoundOp::CheckInputsHaveValues() const {
  for (size_t slot = 0; slot < inputs_.size(); ++slot) {
    for (const Tensor* tensor : inputs_[slot].tensors) {
      SCULL_CHECK(tensor->type().known() || info_->inputs[slot].Has(kMayLackValue),
                  "{} has no value: the block that assigns it has not run", info_->inputs[slot].name);
    }
  }
}

bool BoundOp::InferAtRunTime(bool input_types_changed) {
  if (input_types_changed) CheckInputsHaveValues();
  const bool attrs_changed = has_overrides_ && ReadOverrides();
  if (!input_types_changed && !attrs_changed && !rule_reads_elements_) return false;
  outputs_changed_ = false;
  ShapeContext context(*this, /*is_run_time=*/true);
  info_->infer_shape(context);
  return TakeOutputsChanged();
}

bool BoundOp::ReadOverrides() {
  bool changed = false;
  for (size_t i = 0; i < attrs_.size(); ++i) {
    BoundAttr& attr = attrs_[i];
    if (attr.overriding_slot == nullptr) continue;
    const AttrType type = info_->attrs[i].type;
    CheckOverridingTensors(attr, type);
    changed |= HoldsFloats(type) ? ReadValues(attr.overriding_tensors, attr.floats)
                                 : ReadValues(attr.overriding_tensors, attr.ints);
  }
  return changed;
}

void BoundOp::SetOutputType(Tensor& output, TensorType type) {
  outputs_changed_ = outputs_changed_ || output.type() != type;
  TensorAccess::SetType(output, std::move(type));
}

void BoundOp::SizeOutput(Tensor& output, TensorType type) {
  SetOutputType(output, Tensor::Wrap(std::move(type), nullptr).type());  // Wrap checks the sizes and the LoD.
  std::shared_ptr<Buffer>& buffer = sized_buffers_[&output];
  if (!buffer) buffer = std::make_shared<Buffer>();
  TensorAccess::SetMemory(output, buffer->Reserve(output.byte_size()));
}

DType BoundOp::key_dtype() const {
  if (info_->has_key_input() && !inputs_[0].tensors.empty()) return inputs_[0].tensors[0]->dtype();
  const bool has_output =
      !outputs_.empty() && !outputs_[0].tensors.empty() && outputs_[0].tensors[0] != nullptr;
  return has_output ? outputs_[0].tensors[0]->dtype() : DType::kUnknown;
}

std::string BoundOp::DescribeInputs(const CheckedOp& op) const {
  constexpr size_t kMostInSlot = 8;
  std::string text;
  for (size_t slot = 0; slot < inputs_.size(); ++slot) {
    const std::vector<Tensor*>& tensors = inputs_[slot].tensors;
    for (size_t i = 0; i < std::min(tensors.size(), kMostInSlot); ++i) {
      const std::string index = tensors.size() > 1 ? Format("[{}]", i) : "";
      text += Format("\n  {}{} is '{}', {}", info_->inputs[slot].name, index, op.inputs[slot][i],
                     tensors[i]->type());
    }
    if (tensors.size() > kMostInSlot) text += Format("\n  and {} more", tensors.size() - kMostInSlot);
  }
  return text;
}

}  // namespace scull::internal
