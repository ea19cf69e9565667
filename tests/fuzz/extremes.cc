#include "tests/fuzz/extremes.h"

#include <array>
#include <cmath>
#include <limits>

#include "framework/elements.h"
#include "framework/registry.h"
#include "framework/tensor_copy.h"

namespace scull::testing {
namespace {

constexpr auto kExtremeIntegers =
    std::to_array<int64_t>({0, 1, -1, 2, -2, 3, 7, -9, 1000, -1000, 1 << 20, INT32_MAX, INT32_MIN,
                            int64_t{1} << 32, int64_t{1} << 62, INT64_MAX, INT64_MIN});
constexpr auto kExtremeReals = std::to_array<double>(
    {0, 1, -1, 0.5, 1e-30, 1e6, 1e30, -1e30, HUGE_VAL, -HUGE_VAL, std::numeric_limits<double>::quiet_NaN()});
constexpr auto kDTypes = std::to_array({DType::kBool, DType::kInt8, DType::kInt32, DType::kInt64,
                                        DType::kFloat16, DType::kFloat32, DType::kFloat64});

Attribute::Element ExtremeElement(AttrType type, Choices& choices) {
  const bool is_real = type == AttrType::kFloat || type == AttrType::kFloats || type == AttrType::kDouble ||
                       type == AttrType::kDoubles;
  return is_real ? Attribute::Element(choices.From(kExtremeReals)) : choices.From(kExtremeIntegers);
}

TensorType ChangedType(TensorType type, Choices& choices, Draw& draw) {
  const bool had_lod = !type.lod.empty();
  const int rank = type.shape.rank();
  switch (choices.Below(6)) {
    case 0: type.dtype = choices.From(kDTypes); break;
    case 1: type.shape = rank > 0 && choices.Flip() ? type.shape.Slice(1, rank) : type.shape.Append(1); break;
    case 2:
      return {type.dtype, type.shape,
              had_lod || rank == 0 || type.shape[0] > 1000 ? Lod() : draw.Sequences(type.shape[0])};
    default:
      if (rank > 0) type.shape[static_cast<int>(choices.Below(rank))] = choices.From(kExtremeIntegers);
  }
  const bool has_rows = type.shape.rank() > 0 && type.shape[0] >= 0;
  type.lod = had_lod && has_rows ? Lod{{0, type.shape[0] / 2, type.shape[0]}} : Lod();
  return type;
}

Tensor Filled(const TensorType& type, Draw& draw) {
  return type.shape.Count() > 10'000 ? Tensor::Zeros(type) : draw.Values(type, 0, 2);
}

}  // namespace

int64_t ExtremeSize(Choices& choices) { return choices.From(kExtremeIntegers); }

Tensor Resized(const Tensor& tensor, const std::map<int64_t, int64_t>& new_sizes, Draw& draw) {
  TensorType type = tensor.type();
  for (int axis = 0; axis < type.shape.rank(); ++axis) {
    if (const auto size = new_sizes.find(type.shape[axis]); size != new_sizes.end())
      type.shape[axis] = size->second;
  }
  if (!type.lod.empty() && type.shape[0] != tensor.shape()[0]) type.lod = {{0, type.shape[0]}};
  return type == tensor.type() ? tensor : Filled(type, draw);
}

void ChangeAttribute(Op& op, Choices& choices) {
  const std::vector<internal::AttrInfo>& attrs = internal::GetOp(op.type).attrs;
  const internal::AttrInfo& attr = choices.From(attrs);
  if (attr.type == AttrType::kString || attr.type == AttrType::kStrings) return;
  const auto given = op.attrs.find(attr.name);
  std::optional<Attribute> old;
  if (attr.default_value) old = attr.default_value->attribute;
  if (given != op.attrs.end()) old = given->second;
  std::vector<Attribute::Element> elements;
  if (old) elements.assign(old->elements().begin(), old->elements().end());
  if (IsList(attr.type) && choices.Below(4) == 0) elements.resize(choices.Below(12), int64_t{1});
  if (!elements.empty()) choices.From(elements) = ExtremeElement(attr.type, choices);
  op.attrs.insert_or_assign(attr.name, Attribute(attr.type, elements));
}

Tensor Changed(const Tensor& tensor, Choices& choices, Draw& draw) {
  if (tensor.size() == 0 || choices.Flip()) return Filled(ChangedType(tensor.type(), choices, draw), draw);
  Tensor changed = internal::CopyTo(Device::kCpu, tensor);
  const DType dtype = tensor.dtype();
  const Number value = IsFloat(dtype) ? Number{choices.From(kExtremeReals)} : choices.From(kExtremeIntegers);
  StoreNumber(value, dtype, changed.bytes() + choices.Below(tensor.size()) * SizeOf(dtype));
  return changed;
}

}  // namespace scull::testing
