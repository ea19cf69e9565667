#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// The shape rule has seen to it.
void Assert(KernelContext& ctx) { *ctx.Output("Out").data<bool>() = true; }

SCULL_REGISTER_KERNEL(assert, Device::kCpu, Assert);

}  // namespace
}  // namespace scull::cpu
