#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "framework/op_info.h"
#include "scull/kernel.h"

// The ops and kernels of this process. Entries are never removed, so pointers to them stay valid.
namespace scull::internal {

struct KernelInfo {
  std::string op_type;
  std::string place;
  Device device = Device::kCpu;
  int priority = kReference;
  std::map<DType, KernelFunction> functions;  // The key kUnknown stands for every dtype.
  PrepareFunction prepare = nullptr;
  std::vector<std::string> overwritable_inputs{};

  KernelFunction FunctionFor(DType dtype) const;  // Null if it has none.
};

void RegisterOp(OpInfo op);
void RegisterKernel(KernelInfo kernel);

struct Registrations {
  std::vector<OpInfo> ops;
  std::vector<KernelInfo> kernels;
};

// Returns what this thread registers during `work`, which must not throw, and leaves the registry as it was.
Registrations HoldRegistrations(const std::function<void()>& work);
// Throws Error if one is faulty or clashes with another.
void RegisterAllOrNone(const Registrations& added);

// These throw Error if the op's registration was faulty.
const OpInfo* FindOp(std::string_view type);  // Null if unknown.
const OpInfo& GetOp(std::string_view type);
std::vector<const OpInfo*> ListOps();  // By name.

struct Spelled {
  const OpInfo* op = nullptr;
  const PirSpelling* spelling = nullptr;
};
Spelled FindPirSpelling(std::string_view name);  // Null if no op has it.
std::vector<std::string> ListPirSpellings();

// Highest priority first. Throws Error if two claim the same dtype at the same priority.
std::vector<const KernelInfo*> FindKernels(std::string_view op_type, Device device);

// For kUnknown, any kernel will do.
bool HasKernel(std::string_view op_type, Device device, DType dtype);
// Where an op runs in a plan for the `wanted` device: there, unless only the CPU has a kernel for it.
Device PlaceOp(std::string_view op_type, DType dtype, Device wanted);

// The names of the dtypes that the kernels serve between them: {"any"} if one serves all.
std::vector<std::string> ListDTypes(const std::vector<const KernelInfo*>& kernels);

}  // namespace scull::internal
