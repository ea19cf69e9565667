#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scull/op_schema.h"

namespace scull::internal {

// Passes put such ops into a plan. Programs may not name them, and listings leave them out. So one that a
// JSON file spells gives way to its lowering as the file is read.
inline constexpr std::string_view kPrivatePrefix = "private_";
inline bool IsPrivateOp(std::string_view type) { return type.starts_with(kPrivatePrefix); }
inline std::string_view WithoutPrivatePrefix(std::string_view type) {
  return type.substr(IsPrivateOp(type) ? kPrivatePrefix.size() : 0);
}

// Traits of inputs that only built-in ops have.
inline constexpr int kOnlyPrepared = 1 << 8;  // A constant that the kernel packs. A run sees only its type.
inline constexpr int kMayLackValue = 1 << 9;  // Its type is unknown if the block that assigns it has not run.

// A trait that only built-in ops have: the result begins with the bytes of the first input, so it may grow
// where that lies.
inline constexpr int kAppends = 1 << 8;

struct SlotInfo {
  std::string name;
  int traits = 0;
  int overridden_attr = -1;  // An index into OpInfo::attrs.
  int updated_input = -1;    // For an output, an index into OpInfo::inputs.
  uint64_t hash = HashName(name);

  bool Has(int trait) const { return (traits & trait) != 0; }
  bool NeedsElements(bool kernel_runs) const {
    return Has(kReadByShapeRule) || (kernel_runs && !Has(kNoNeedBuffer));
  }
  // Shape rules run on the host.
  Device DeviceFor(Device kernel) const { return Has(kReadByShapeRule) ? Device::kCpu : kernel; }
  bool CarriesGradient() const { return !Has(kNoGradient) && !Has(kNoNeedBuffer); }
};

// An attribute, with its elements also in the forms that shape rules and kernels read. Bools are among
// `ints`.
struct AttrValue {
  // Throws Error if it does not convert to the type.
  AttrValue(const Attribute& given, AttrType type);

  Attribute attribute;
  std::vector<int64_t> ints;
  std::vector<double> floats;
  std::vector<std::string> strings;
};

// One for each of a schema's. Copies of an op share them, so they never change.
using Attrs = std::shared_ptr<std::shared_ptr<const AttrValue>[]>;

struct AttrInfo {
  std::string name;
  AttrType type;
  std::shared_ptr<const AttrValue> default_value;  // Null if it is required.
  uint64_t hash = HashName(name);
};

std::shared_ptr<const AttrValue> ReadAttr(const AttrInfo& declared, const Attribute& given);

template <typename T>
const T& OnlyElement(std::span<const T> elements, std::string_view attribute) {
  SCULL_CHECK(elements.size() == 1, "attribute {} was read as a type that it does not have", attribute);
  return elements[0];
}
template <typename T>
const T& OnlyElement(const std::vector<T>& elements, std::string_view attribute) {
  return OnlyElement(std::span<const T>(elements), attribute);
}

template <typename Entry>
bool Declares(const std::vector<Entry>& entries, std::string_view name) {
  return std::ranges::find(entries, name, &Entry::name) != entries.end();
}

template <typename Entry>
size_t IndexOf(const std::vector<Entry>& entries, std::string_view name) {
  const auto found = std::ranges::find(entries, name, &Entry::name);
  SCULL_CHECK(found != entries.end(), "the op's schema has no such slot or attribute as {}", name);
  return found - entries.begin();
}

// What an OpSchema declared.
struct OpInfo {
  std::string type;
  std::string place;  // The file and line of the registration.
  std::string doc;
  std::vector<SlotInfo> inputs;
  std::vector<SlotInfo> outputs;
  std::vector<AttrInfo> attrs;
  std::vector<std::string> ignored_attrs;
  AttributeMap fixed_attrs;
  int traits = 0;
  std::string layout_attr;
  std::string axes_attr;
  CostRule count_products = nullptr;
  ShapeRule infer_shape = nullptr;  // Null only if it has a lowering.
  Lowering lower = nullptr;
  GradMakerFunction make_grad = nullptr;
  std::optional<Gradient> grad_op;
  void (*declare_grad_op)(OpSchema&) = nullptr;
  ShapeRule forward_rule = nullptr;  // Of such a grad op.
  std::string same_as;
  std::vector<PirSpelling> spellings;
  Attrs defaults;  // The registry fills them in.
  // Registration runs before main, where nothing may throw. So a mistake waits here until the op is used.
  std::string mistake;

  bool Is(int trait) const { return (traits & trait) != 0; }
  bool Knows(std::string_view attr) const {
    return Declares(attrs, attr) || std::ranges::count(ignored_attrs, attr) > 0 || fixed_attrs.contains(attr);
  }
  // Whether the first input selects the kernel. If it only overrides an attribute, the first output does.
  bool has_key_input() const { return !inputs.empty() && inputs[0].overridden_attr < 0; }
  // As `while` and `conditional_block` do.
  bool runs_block() const { return !attrs.empty() && attrs[0].type == AttrType::kBlock; }
  bool updates_inputs() const {
    return std::ranges::any_of(outputs, [](const SlotInfo& slot) { return slot.updated_input >= 0; });
  }
  bool kernel_sizes_outputs() const {
    return std::ranges::any_of(outputs, [](const SlotInfo& slot) { return slot.Has(kSizedByKernel); });
  }
};

}  // namespace scull::internal
