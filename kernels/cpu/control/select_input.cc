#include <cstring>

#include "framework/elements.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void SelectInput(KernelContext& ctx) {
  const Tensor& chosen = *ctx.Inputs("X")[static_cast<size_t>(ReadElement(ctx.Input("Mask"), 0))];
  std::memcpy(ctx.Output("Out").bytes(), chosen.bytes(), chosen.byte_size());
}

SCULL_REGISTER_KERNEL(select_input, Device::kCpu, SelectInput);

}  // namespace
}  // namespace scull::cpu
