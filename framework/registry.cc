#include "framework/registry.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <unordered_map>

namespace scull::internal {
namespace {

struct HashText : std::hash<std::string_view> {
  using is_transparent = void;
};

struct Registry {
  std::mutex mutex;
  std::unordered_map<std::string, OpInfo, HashText, std::equal_to<>> ops;
  std::unordered_multimap<std::string, KernelInfo, HashText, std::equal_to<>> kernels;
  std::unordered_map<std::string_view, Spelled> spellings;

  void Add(OpInfo added) {
    const OpInfo& op = ops.emplace(std::string(added.type), std::move(added)).first->second;
    for (const PirSpelling& spelling : op.spellings)
      spellings.try_emplace(spelling.name.empty() ? WithoutPrivatePrefix(op.type) : spelling.name,
                            Spelled{&op, &spelling});
  }
};

Registry& TheRegistry() {
  static Registry registry;
  return registry;
}

thread_local Registrations* held_registrations = nullptr;

const OpInfo& Checked(const OpInfo& op) {
  SCULL_CHECK(op.mistake.empty(), "op {}, registered at {}, {}", op.type, op.place, op.mistake);
  return op;
}

void CheckNoClash(const KernelInfo& first, const KernelInfo& second) {
  const auto is_contested = [&](const auto& entry) {
    return entry.first == DType::kUnknown || second.FunctionFor(entry.first) != nullptr;
  };
  SCULL_CHECK(first.op_type != second.op_type || first.device != second.device ||
                  first.priority != second.priority || std::ranges::none_of(first.functions, is_contested),
              "{} has two {} kernels of priority {} for one dtype, at {} and {}", first.op_type, first.device,
              first.priority, first.place, second.place);
}

void CheckFits(const Registrations& added, const Registry& registry) {
  std::map<std::string_view, std::string_view> places;
  for (const auto& [type, op] : registry.ops) places[type] = op.place;
  for (const OpInfo& op : added.ops) {
    const auto [first, is_new] = places.try_emplace(Checked(op).type, op.place);
    SCULL_CHECK(is_new, "op {} is registered twice, at {} and {}", op.type, first->second, op.place);
    SCULL_CHECK(!IsPrivateOp(op.type), "op {}: types that begin with {} are reserved", op.type,
                kPrivatePrefix);
  }
  for (auto kernel = added.kernels.begin(); kernel != added.kernels.end(); ++kernel) {
    SCULL_CHECK(places.contains(kernel->op_type),
                "the kernel at {} is for the op {}, which is not registered", kernel->place, kernel->op_type);
    for (const auto& [type, other] : registry.kernels) CheckNoClash(other, *kernel);
    for (auto other = added.kernels.begin(); other != kernel; ++other) CheckNoClash(*other, *kernel);
  }
}

}  // namespace

KernelFunction KernelInfo::FunctionFor(DType dtype) const {
  auto found = functions.find(dtype);
  if (found == functions.end()) found = functions.find(DType::kUnknown);
  return found == functions.end() ? nullptr : found->second;
}

void RegisterOp(OpInfo op) {
  if (op.infer_shape == nullptr && op.lower == nullptr) op.mistake = "has no shape rule";
  for (const std::string& attr : {op.layout_attr, op.axes_attr}) {
    if (!attr.empty() && !Declares(op.attrs, attr)) op.mistake = Format("has no attribute {}", attr);
  }
  op.defaults = std::make_shared<Attrs::element_type[]>(op.attrs.size());
  std::ranges::transform(op.attrs, op.defaults.get(), &AttrInfo::default_value);
  if (held_registrations != nullptr) return held_registrations->ops.push_back(std::move(op));
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  if (const auto first = registry.ops.find(op.type); first != registry.ops.end()) {
    first->second.mistake = Format("is registered again at {}", op.place);
  } else {
    registry.Add(std::move(op));
  }
}

void RegisterKernel(KernelInfo kernel) {
  if (held_registrations != nullptr) return held_registrations->kernels.push_back(std::move(kernel));
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  registry.kernels.emplace(std::string(kernel.op_type), std::move(kernel));
}

Registrations HoldRegistrations(const std::function<void()>& work) {
  Registrations held;
  held_registrations = &held;
  work();
  held_registrations = nullptr;
  return held;
}

void RegisterAllOrNone(const Registrations& added) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  CheckFits(added, registry);
  for (const OpInfo& op : added.ops) registry.Add(op);
  for (const KernelInfo& kernel : added.kernels) registry.kernels.emplace(kernel.op_type, kernel);
}

const OpInfo* FindOp(std::string_view type) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.ops.find(type);
  return found == registry.ops.end() ? nullptr : &Checked(found->second);
}

const OpInfo& GetOp(std::string_view type) {
  const OpInfo* op = FindOp(type);
  SCULL_CHECK(op != nullptr, "unsupported op type: {}", type);
  return *op;
}

std::vector<const OpInfo*> ListOps() {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  std::vector<const OpInfo*> ops;
  ops.reserve(registry.ops.size());
  for (const auto& [type, op] : registry.ops) {
    if (!IsPrivateOp(type)) ops.push_back(&Checked(op));
  }
  std::ranges::sort(ops, {}, &OpInfo::type);
  return ops;
}

Spelled FindPirSpelling(std::string_view name) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.spellings.find(name);
  return found == registry.spellings.end() ? Spelled() : found->second;
}

std::vector<std::string> ListPirSpellings() {
  const std::lock_guard lock(TheRegistry().mutex);
  std::set<std::string> names;
  for (const auto& [name, spelled] : TheRegistry().spellings) names.emplace(name);
  return {names.begin(), names.end()};
}

std::vector<const KernelInfo*> FindKernels(std::string_view op_type, Device device) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  std::vector<const KernelInfo*> kernels;
  for (auto [entry, end] = registry.kernels.equal_range(op_type); entry != end; ++entry) {
    const KernelInfo& kernel = entry->second;
    if (kernel.device != device) continue;
    for (const KernelInfo* other : kernels) CheckNoClash(kernel, *other);
    kernels.push_back(&kernel);
  }
  std::ranges::sort(kernels, std::greater(), &KernelInfo::priority);
  return kernels;
}

bool HasKernel(std::string_view op_type, Device device, DType dtype) {
  return std::ranges::any_of(FindKernels(op_type, device), [&](const KernelInfo* kernel) {
    return dtype == DType::kUnknown || kernel->FunctionFor(dtype) != nullptr;
  });
}

Device PlaceOp(std::string_view op_type, DType dtype, Device wanted) {
  if (wanted == Device::kCpu) return wanted;
  if (dtype == DType::kUnknown) {  // The device must take whatever the run brings.
    const auto dtypes_on = [&](Device device) { return ListDTypes(FindKernels(op_type, device)); };
    const std::vector<std::string> there = dtypes_on(wanted);
    const bool takes_all =
        there == std::vector<std::string>{"any"} || std::ranges::includes(there, dtypes_on(Device::kCpu));
    return takes_all ? wanted : Device::kCpu;
  }
  if (HasKernel(op_type, wanted, dtype)) return wanted;
  return HasKernel(op_type, Device::kCpu, dtype) ? Device::kCpu : wanted;
}

std::vector<std::string> ListDTypes(const std::vector<const KernelInfo*>& kernels) {
  std::set<std::string> names;
  for (const KernelInfo* kernel : kernels) {
    if (kernel->functions.contains(DType::kUnknown)) return {"any"};
    for (const auto& [dtype, function] : kernel->functions) names.insert(ToString(dtype));
  }
  return {names.begin(), names.end()};
}

}  // namespace scull::internal
