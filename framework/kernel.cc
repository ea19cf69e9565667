#include "scull/kernel.h"

#include "framework/registry.h"

namespace scull {

Kernel::Kernel(std::string_view op_type, Device device, const char* file, int line)
    : info_(std::make_shared<internal::KernelInfo>()) {
  info_->op_type = op_type;
  info_->device = device;
  info_->place = Format("{}:{}", file, line);
}

Kernel& Kernel::For(DType dtype, KernelFunction function) {
  info_->functions[dtype] = function;
  return *this;
}

Kernel& Kernel::Priority(int priority) {
  info_->priority = priority;
  return *this;
}

Kernel& Kernel::MayOverwrite(std::string_view slot) {
  info_->overwritable_inputs.emplace_back(slot);
  return *this;
}

Kernel& Kernel::Prepare(PrepareFunction prepare) {
  info_->prepare = prepare;
  return *this;
}

KernelRegistration::KernelRegistration(const Kernel& kernel) { internal::RegisterKernel(*kernel.info_); }

}  // namespace scull
