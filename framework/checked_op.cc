#include "framework/checked_op.h"

#include <algorithm>

#include "framework/messages.h"
#include "framework/registry.h"

namespace scull::internal {
namespace {

// Any op may carry these. They steer Paddle's tools and back ends, and change no result.
constexpr auto kHousekeeping = std::to_array<std::string_view>({
    "op_role",
    "op_role_var",
    "op_namescope",
    "op_device",
    "op_callstack",
    "struct_name",
    "is_test",
    "use_cudnn",
    "use_mkldnn",
    "use_onednn",
    "mkldnn_data_type",
    "onednn_data_type",
    "use_quantizer",
    "use_addto",
    "force_fp32_output",
    "ipu_index",
    "ipu_stage",
    "@ENABLE_CACHE_RUNTIME_CONTEXT@",
    "@ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@",
});

// Quantizers leave notes for back ends that compute in int8: how they worked, and the ranges that they saw of
// a slot, as in Out0_threshold, or of a variable.
bool IsQuantizerNote(std::string_view name) {
  constexpr auto kNotes = std::to_array<std::string_view>({
      "with_quant_attr",
      "skip_quant",
      "quantization_type",
      "bit_length",
      "activation_bits",
      "weight_bits",
      "quantize_weight_bits",
      "out_threshold",
      "out_scale",
      "weight_threshold",
  });
  if (std::ranges::count(kNotes, name) > 0) return true;
  if (constexpr std::string_view kSuffix = "_threshold";
      name.size() > kSuffix.size() && name.ends_with(kSuffix)) {
    const char index = name[name.size() - kSuffix.size() - 1];
    return index >= '0' && index <= '9';
  }
  return name.ends_with(".min") || name.ends_with(".max") || name.ends_with("_quant_scale");
}

bool IsKnown(const OpInfo& info, std::string_view name) {
  if (std::ranges::find(kHousekeeping, name) != kHousekeeping.end() || info.Knows(name) ||
      IsQuantizerNote(name))
    return true;
  // Paddle copies all of an op's attributes to its gradient.
  const size_t suffix = info.type.rfind("_grad");
  const OpInfo* forward = suffix == std::string::npos ? nullptr : FindOp(info.type.substr(0, suffix));
  return forward != nullptr && forward->Knows(name);
}

Slots<const std::string*> CheckSlots(const SlotMap& given, const std::vector<SlotInfo>& declared,
                                     bool is_output) {
  const char* side = is_output ? "output" : "input";
  for (const auto& [slot, names] : given) {
    if (!names.empty() && !Declares(declared, slot)) RefuseSlot(slot, declared, side);
  }
  Slots<const std::string*> slots;

  for (const SlotInfo& slot : declared) {
    const auto found = given.find(slot.name);
    const auto names = found == given.end() ? std::span<const std::string>() : found->second;
    CheckCount(slot, names.size(), side);
    for (const std::string& name : names) slots.Add(is_output && name == kNoVariable ? nullptr : &name);
    slots.EndSlot();
  }
  return slots;
}

}  // namespace

void CheckCount(const SlotInfo& slot, size_t count, const char* side) {
  SCULL_CHECK(count <= 1 || slot.Has(kList), "{} {} takes one variable, but has {}", side, slot.name, count);
  SCULL_CHECK(count > 0 || slot.Has(kOptional), "{} {} is missing", side, slot.name);
}

void RefuseSlot(std::string_view slot, const std::vector<SlotInfo>& declared, const char* side) {
  std::vector<std::string> names(declared.size());
  std::ranges::transform(declared, names.begin(), &SlotInfo::name);
  Fail("{} {} is not supported; the {}s are {}", side, slot, side, Join(names));
}

Attrs CheckAttrs(const OpInfo& info, const AttributeMap& given, const Attrs& fallbacks) {
  Attrs attrs = fallbacks;
  std::vector<std::string> refusals;
  for (const auto& [name, value] : given) {
    if (const auto declared = std::ranges::find(info.attrs, name, &AttrInfo::name);
        declared != info.attrs.end()) {
      auto read = ReadAttr(*declared, value);
      const auto index = declared - info.attrs.begin();
      if (read != attrs[index] && attrs == fallbacks) attrs = CopyAttrs(info, fallbacks);
      if (read != attrs[index]) attrs[index] = std::move(read);
    } else if (const auto fixed = info.fixed_attrs.find(name); fixed != info.fixed_attrs.end()) {
      if (value != fixed->second &&
          ReadAttr({name, fixed->second.type(), {}}, value)->attribute != fixed->second)
        refusals.push_back(Format("attribute {} is {}; only {} is supported", name, value, fixed->second));
    } else if (!IsKnown(info, name)) {
      refusals.push_back(Format("unknown attribute {} = {} may change the result", name, value));
    }
  }
  for (int i = 0; i < std::ssize(info.attrs); ++i)
    SCULL_CHECK(attrs[i] != nullptr, "attribute {} is missing", info.attrs[i].name);
  SCULL_CHECK(refusals.empty(), "{}", Join(refusals, ", and "));
  return attrs;
}

Attrs CopyAttrs(const OpInfo& info, const Attrs& attrs) {
  auto copy = std::make_shared<Attrs::element_type[]>(info.attrs.size());
  std::copy_n(attrs.get(), info.attrs.size(), copy.get());
  return copy;
}

CheckedOp CheckOp(const Op& op) {
  const OpInfo& info = GetOp(op.type);
  return {&info, CheckSlots(op.inputs, info.inputs, /*is_output=*/false),
          CheckSlots(op.outputs, info.outputs, /*is_output=*/true),
          CheckAttrs(info, op.attrs, info.defaults)};
}

AttributeMap DeclaredAttrs(const OpInfo& info, const Attrs& attrs) {
  AttributeMap declared;
  for (int i = 0; i < std::ssize(info.attrs); ++i) declared.emplace(info.attrs[i].name, attrs[i]->attribute);
  return declared;
}

Attribute AttrOf(const Op& op, std::string_view name) { return CheckOp(op).Attr(name).attribute; }

std::string NameOp(size_t position, std::string_view type) {
  return ("op " + std::to_string(position) + " (").append(type) + ")";
}

}  // namespace scull::internal
