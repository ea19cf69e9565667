#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "scull/op_schema.h"

namespace scull::internal {

// Passes put such ops into a plan. Programs may not name them, and listings leave them out.
inline constexpr std::string_view kPrivatePrefix = "private_";
inline bool IsPrivateOp(std::string_view type) { return type.starts_with(kPrivatePrefix); }

// Traits of inputs that only built-in ops have.
inline constexpr int kOnlyPrepared = 1 << 8;  // A constant that the kernel packs. A run sees only its type.
inline constexpr int kMayLackValue = 1 << 9;  // Its type is unknown if the block that assigns it has not run.

struct SlotInfo {
  std::string name;
  int traits = 0;
  int overridden_attr = -1;  // An index into OpInfo::attrs.
  int updated_input = -1;    // For an output, an index into OpInfo::inputs.

  bool Has(int trait) const { return (traits & trait) != 0; }
  bool NeedsElements(bool kernel_runs) const {
    return Has(kReadByShapeRule) || (kernel_runs && !Has(kNoNeedBuffer));
  }
  // Shape rules run on the host.
  Device DeviceFor(Device kernel) const { return Has(kReadByShapeRule) ? Device::kCpu : kernel; }
  bool CarriesGradient() const { return !Has(kNoGradient) && !Has(kNoNeedBuffer); }
};

struct AttrInfo {
  std::string name;
  AttrType type;
  std::optional<Attribute> default_value;
};

template <typename Entry>
bool Declares(const std::vector<Entry>& entries, std::string_view name) {
  return std::ranges::count(entries, name, &Entry::name) > 0;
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
  ShapeRule infer_shape = nullptr;
  GradMakerFunction make_grad = nullptr;
  // Registration runs before main, where nothing may throw. So a mistake waits here until the op is used.
  std::string mistake;

  // Whether the first input selects the kernel. If it only overrides an attribute, the first output does.
  bool has_key_input() const { return !inputs.empty() && inputs[0].overridden_attr < 0; }
  bool kernel_sizes_outputs() const {
    return std::ranges::any_of(outputs, [](const SlotInfo& slot) { return slot.Has(kSizedByKernel); });
  }
};

}  // namespace scull::internal
