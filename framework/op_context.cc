#include "scull/op_context.h"

#include <utility>

#include "framework/bound_op.h"
#include "framework/split_mix.h"

namespace scull {
namespace {

template <typename Entry>
size_t Find(const std::vector<Entry>& entries, Name name) {
  for (size_t index = 0; index < entries.size(); ++index) {
    if (entries[index].hash == name.hash()) return index;
  }
  Fail("the op's schema has no such slot or attribute as {}", name.text());
}

template <typename T>
const T& Single(std::span<const T> values, Name attribute) {
  return values.size() == 1 ? values[0] : internal::OnlyElement(values, attribute.text());
}

}  // namespace

const Tensor& OpContext::Input(Name slot) const {
  const Tensor* tensor = OptionalInput(slot);
  SCULL_CHECK(tensor != nullptr, "input {} is missing", slot.text());
  return *tensor;
}

const Tensor* OpContext::OptionalInput(Name slot) const {
  return op_.inputs.First(Find(op_.info->inputs, slot));
}

std::span<const Tensor* const> OpContext::Inputs(Name slot) const {
  return op_.inputs[Find(op_.info->inputs, slot)];
}

int64_t OpContext::Int(Name attribute) const { return Single(Ints(attribute), attribute); }

double OpContext::Float(Name attribute) const { return Single(Floats(attribute), attribute); }

const std::string& OpContext::String(Name attribute) const {
  return Single<std::string>(op_.attrs[Find(op_.info->attrs, attribute)]->strings, attribute);
}

std::span<const int64_t> OpContext::Ints(Name attribute) const {
  return op_.IntsAt(Find(op_.info->attrs, attribute));
}

std::span<const double> OpContext::Floats(Name attribute) const {
  return op_.FloatsAt(Find(op_.info->attrs, attribute));
}

bool ShapeContext::IsKnown(Name attribute) const {
  return is_run_time_ || !op().IsOverridden(Find(op().info->attrs, attribute));
}

size_t ShapeContext::CountOutputs(Name slot) const {
  return op().outputs[Find(op().info->outputs, slot)].size();
}

void ShapeContext::SetOutput(Name slot, size_t index, TensorType type) {
  const size_t found = Find(op().info->outputs, slot);
  const std::span<Tensor* const> tensors = op().outputs[found];
  if (index >= tensors.size() || tensors[index] == nullptr) return;
  if (is_run_time_ && op().info->outputs[found].Has(kSizedByKernel)) return;
  SCULL_CHECK(!is_run_time_ || op().info->outputs[found].Has(internal::kMayLackValue) ||
                  (type.known() && type.shape.Count() >= 0),
              "the shape rule left {} unknown", slot.text());
  op().SetOutputType(*tensors[index], std::move(type));
}

Tensor& KernelContext::Output(Name slot) const {
  Tensor* tensor = OptionalOutput(slot);
  SCULL_CHECK(tensor != nullptr, "output {} is missing", slot.text());
  return *tensor;
}

Tensor* KernelContext::OptionalOutput(Name slot) const {
  return op().outputs.First(Find(op().info->outputs, slot));
}

std::span<Tensor* const> KernelContext::Outputs(Name slot) const {
  return op().outputs[Find(op().info->outputs, slot)];
}

Tensor* KernelContext::SizeOutput(Name slot, TensorType type) const {
  SCULL_CHECK(op().info->outputs[Find(op().info->outputs, slot)].Has(kSizedByKernel),
              "output {} is not declared kSizedByKernel", slot.text());
  Tensor* output = OptionalOutput(slot);
  if (output != nullptr) op().SizeOutput(*output, std::move(type));
  return output;
}

uint64_t KernelContext::NextSeed() {
  return SplitMix(std::exchange(random_state_, random_state_ + kSplitMixStep), 0);
}

const Tensor* PrepareContext::Constant(Name slot) const {
  const Tensor* tensor = OptionalInput(slot);
  // An empty tensor has nothing to pack, however vast its other sizes.
  return tensor != nullptr && tensor->bytes() != nullptr && tensor->size() > 0 ? tensor : nullptr;
}

}  // namespace scull
