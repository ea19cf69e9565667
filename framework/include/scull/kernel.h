#pragma once

#include <memory>
#include <string_view>

#include "scull/device.h"
#include "scull/op_context.h"

namespace scull {

namespace internal {
struct KernelInfo;
}  // namespace internal

using KernelFunction = void (*)(KernelContext&);
// Runs once for each plan, to pack weights for instance. Threads share the result, so it must not change.
using PrepareFunction = std::shared_ptr<const void> (*)(const PrepareContext&);

// Priorities. Of the kernels that match an op, device and dtype, the highest runs, unless the plan asks for
// the reference: the plain one that the others are tested against.
inline constexpr int kReference = 0;
inline constexpr int kTuned = 10;

// One way to compute an op. See SCULL_REGISTER_KERNEL.
class Kernel {
 public:
  Kernel(std::string_view op_type, Device device, const char* file, int line);

  Kernel& ForAnyDType(KernelFunction function) { return For(DType::kUnknown, function); }
  Kernel& For(DType dtype, KernelFunction function);
  template <typename... Types, typename Instantiate>
  Kernel& ForTypes(Instantiate instantiate) {
    (For(DTypeOf<Types>(), instantiate(Types{})), ...);
    return *this;
  }

  Kernel& Priority(int priority);
  Kernel& Prepare(PrepareFunction prepare);
  // The first output may have this input's memory, if the two are equally large: the kernel reads each of
  // that input's elements before it writes the one in the same place.
  Kernel& MayOverwrite(std::string_view slot);

 private:
  friend class KernelRegistration;

  std::shared_ptr<internal::KernelInfo> info_;
};

class KernelRegistration {
 public:
  KernelRegistration(const Kernel& kernel);  // NOLINT(google-explicit-constructor): for the macros.
};

}  // namespace scull

#define SCULL_INTERNAL_PASTE(a, b) a##b
#define SCULL_INTERNAL_JOIN(a, b) SCULL_INTERNAL_PASTE(a, b)
#define SCULL_INTERNAL_KERNEL(op, device)                                                     \
  static const ::scull::KernelRegistration SCULL_INTERNAL_JOIN(scull_kernel_##op, __LINE__) = \
      ::scull::Kernel(#op, device, __FILE__, __LINE__)

// Registers a function that serves every dtype, at namespace scope:
//
//   SCULL_REGISTER_KERNEL(concat, Device::kCpu, Concat).Priority(kTuned);
#define SCULL_REGISTER_KERNEL(op, device, function) SCULL_INTERNAL_KERNEL(op, device).ForAnyDType(function)

// Registers a function template for the listed element types:
//
//   SCULL_REGISTER_TYPED_KERNEL(relu, Device::kCpu, Relu, float, double);
// NOLINTBEGIN(bugprone-macro-parentheses): a template's name cannot stand in parentheses.
#define SCULL_REGISTER_TYPED_KERNEL(op, device, function, ...) \
  SCULL_INTERNAL_KERNEL(op, device).ForTypes<__VA_ARGS__>([]<typename T>(T) { return &function<T>; })
// NOLINTEND(bugprone-macro-parentheses)
